import pytest

from tests.fuzzing.targets import FINDS, SEEDS, TARGETS

INPUTS = {f"{name}-seed": seed for name, seed in SEEDS.items()}
INPUTS |= {path.name: path.read_bytes() for path in FINDS.glob("*")}


@pytest.mark.parametrize("name", INPUTS)
def test_a_seed_or_a_find_breaks_nothing_wherever_it_is_cut(name):
    data = INPUTS[name]
    for end in range(len(data), -1, -max(1, len(data) // 100)):
        TARGETS[name.partition("-")[0]](data[:end])
