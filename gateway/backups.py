"""A backup: one tar file with the configuration, the state, and the audit store as SQLite."""

import contextlib
import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson
from filelock import FileLock
from sqlalchemy import Connection, insert, select

from gateway.audit.database import migrate, open_database, transaction
from gateway.audit.store import FOLDER, Store
from gateway.audit.tables import metadata, records, sessions
from gateway.errors import OutgateError
from gateway.keys import Keyring
from gateway.policy.loading import (
    CALIBRATION_FILE,
    POLICY_FILE,
    RULEBOOK_FILE,
    Configuration,
    load_configuration,
)
from gateway.policy.serving import Audit
from gateway.policy.terms import DICTIONARIES
from gateway.private import make_private_folder, private_file

FORMAT = 1
_ABOUT, _STORE = "backup.json", "audit.db"
_CONFIGURATION = (POLICY_FILE, RULEBOOK_FILE, CALIBRATION_FILE, DICTIONARIES)
_LEFT_OUT = (FOLDER, "spool")
_ROWS_AT_ONCE = {"copies": 1}


def back_up(configuration: Configuration, store: Store, path: Path) -> None:
    """The gateway may run meanwhile."""
    state = configuration.deployment.state
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch,
        private_file(path) as file,
        tarfile.open(fileobj=file, mode="w", dereference=True) as archive,
    ):
        _add_bytes(archive, _ABOUT, orjson.dumps({"format": FORMAT}))
        with _scratch_store(Path(scratch)) as target, store.snapshot() as (source, head):
            _copy_rows(source, target)
        archive.add(Path(scratch) / _STORE, _STORE)
        _add_bytes(archive, f"state/{FOLDER}/{store.chain.path.name}", head)
        for name in _CONFIGURATION:
            if (configuration.sources.folder / name).exists():
                archive.add(configuration.sources.folder / name, f"config/{name}")
        for each in sorted(state.iterdir()):
            if each.name not in (*_LEFT_OUT, path.name) and not each.name.startswith("."):
                with (
                    FileLock(each / ".lock", mode=0o600)
                    if each.is_dir()
                    else contextlib.nullcontext()
                ):
                    archive.add(each, f"state/{each.name}", filter=_unless_transient)


def restore(path: Path, folder: Path) -> Store:
    """A configuration that is in the folder already is kept, and says where everything goes."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".restore-") as name:
        scratch = Path(name)
        _unpack(path, scratch)
        if not (folder / POLICY_FILE).exists():
            shutil.copytree(scratch / "config", folder, dirs_exist_ok=True)
        deployment = load_configuration(folder).deployment
        if deployment.state.exists() and any(deployment.state.iterdir()):
            raise OutgateError(f"{deployment.state} is not empty. Move it away, and try again.")
        make_private_folder(deployment.state / FOLDER)
        try:
            shutil.copytree(scratch / "state", deployment.state, dirs_exist_ok=True)
            for each in (deployment.state, *deployment.state.rglob("*")):
                each.chmod(0o700 if each.is_dir() else 0o600)
            store = Store(deployment, Keyring.load(deployment.state))
            with _scratch_store(scratch) as source, store.changing() as target:
                if target.scalar(select(records.c.number).limit(1)):
                    raise OutgateError("The database at audit.database is not empty.")
                _copy_rows(source, target)
        except BaseException:  # So that it can be tried again.
            for each in deployment.state.iterdir():
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            raise
    return store


def _unpack(path: Path, folder: Path) -> None:
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                _unpack_member(archive, member, folder)
        is_newer = orjson.loads((folder / _ABOUT).read_bytes())["format"] > FORMAT
        (folder / "state" / "keys.json").stat()
    except (tarfile.TarError, FileNotFoundError, ValueError, KeyError):
        raise OutgateError(f"{path} is not a whole backup of Outgate's.") from None
    if is_newer:
        raise OutgateError(f"{path} was written by a newer Outgate. Upgrade this one.")


def _unpack_member(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """Only files and folders, and only inside. Debian 12's Python has no `tarfile.data_filter`."""
    target = (folder / member.name).resolve()
    if not (target.is_relative_to(folder.resolve()) and (member.isfile() or member.isdir())):
        raise tarfile.ExtractError(member.name)
    (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
    if source := archive.extractfile(member):
        with source, target.open("wb") as file:
            shutil.copyfileobj(source, file)


@contextlib.contextmanager
def _scratch_store(folder: Path) -> Iterator[Connection]:
    engine = open_database(Audit(database=f"sqlite:///{_STORE}"), folder)
    try:
        with transaction(engine, writes=True) as connection:
            migrate(connection)
            yield connection
    finally:
        engine.dispose()


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in (each for each in metadata.sorted_tables if each is not sessions):
        (key,) = table.primary_key
        query = select(table).order_by(key).limit(_ROWS_AT_ONCE.get(table.name, 2000))
        rows = source.execute(query).mappings().all()
        while rows:
            target.execute(insert(table), list(map(dict, rows)))
            rows = source.execute(query.where(key > rows[-1][key.name])).mappings().all()


def _add_bytes(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    info = tarfile.TarInfo(name)
    info.size = len(data)
    archive.addfile(info, io.BytesIO(data))


def _unless_transient(info: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if Path(info.name).name.startswith(".") else info
