import contextlib

import pytest

from tests.making import configure
from tests.servers import open_store, postgresql


@pytest.fixture(scope="module")
def server():
    with postgresql() as running:
        yield running


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def store(request, tmp_path):
    database = (
        request.getfixturevalue("server").new_database() if request.param == "PostgreSQL" else None
    )
    with contextlib.closing(
        open_store(configure(tmp_path, audit={"database": database}))
    ) as opened:
        yield opened
