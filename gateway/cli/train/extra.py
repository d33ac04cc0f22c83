"""What every training command needs before it starts."""

from importlib.util import find_spec
from pathlib import Path

from gateway.errors import OutgateError


def require_train_extra() -> None:
    if not all(map(find_spec, ("torch", "sklearn", "matplotlib", "numba"))):
        raise OutgateError(
            "This needs Outgate's train extra. In its checkout, run: pip install '.[train]'"
        )


def require_config(config: Path | None) -> None:
    if config is None:
        raise OutgateError(
            "The model goes in a configuration's state folder. Run `outgate init DIR` once, and "
            "give --config DIR."
        )
