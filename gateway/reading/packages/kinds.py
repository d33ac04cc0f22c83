"""Tells a document from a plain zip, by the parts that it has."""

from collections.abc import Callable, Iterator

from gateway.reading.archives import zips
from gateway.reading.limits import Budget
from gateway.reading.packages import epub, ofd, office, opendocument, xps
from gateway.reading.packages.package import Package
from gateway.reading.pieces import Member, Piece

_KINDS: dict[str, Callable[[Package], Iterator[Piece]]] = {
    "[content_types].xml": office.read,
    "ofd.xml": ofd.read,
    "meta-inf/container.xml": epub.read,
    "meta-inf/manifest.xml": opendocument.read,
}


def matches(member: Member) -> bool:
    archive = zips.matches(member) and zips.opened(member)
    return bool(archive and _reader_for(archive.namelist()))


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    archive = zips.opened(member)
    assert archive
    reader = _reader_for(archive.namelist())
    assert reader
    return reader(Package(archive, member, budget))


def _reader_for(names: list[str]) -> Callable[[Package], Iterator[Piece]] | None:
    tops = {name.lower().replace("\\", "/").partition("/[")[0] for name in names}
    if any(name.endswith(".fdseq") for name in tops):
        return xps.read
    return next((reader for name, reader in _KINDS.items() if name in tops), None)
