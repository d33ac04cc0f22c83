"""Zip archives. Members are read in memory, and never written to disk."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator

from gateway.document import Reason, Role
from gateway.reading.charsets import decode_name
from gateway.reading.limits import Budget, OverLimitError
from gateway.reading.pieces import Member, Piece, Text, Unread

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_FINDER_FILES = (b"\x00\x05\x16\x07", b"\x00\x00\x00\x01Bud1")
"""The AppleDouble and .DS_Store files that macOS adds to every archive."""
_SMALL = 32 * 1024


def matches(member: Member) -> bool:
    return member.data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def names(member: Member) -> list[str]:
    with zipfile.ZipFile(io.BytesIO(member.data)) as archive:
        return archive.namelist()


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    with zipfile.ZipFile(io.BytesIO(member.data)) as archive:
        comments = [archive.comment, *(entry.comment for entry in archive.infolist())]
        yield Text(decode_name(b"\n".join(filter(None, comments))), Role.COMMENT, "comment")
        entries = archive.infolist()
        for entry, name in zip(entries, _decoded_names(entries), strict=True):
            if entry.is_dir() and not entry.file_size:
                yield Member(name, b"")
            else:
                yield from _unpack(archive, entry, name, budget)


def _decoded_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Old tools write names in the local code page. Together they are enough to tell which."""
    legacy = [entry for entry in entries if not entry.flag_bits & _UTF8_NAME]
    joined = b"\n".join(
        entry.orig_filename.encode("cp437").replace(b"\n", b" ") for entry in legacy
    )
    decoded = dict(zip(legacy, decode_name(joined).split("\n"), strict=False))
    return [decoded.get(entry, entry.filename) for entry in entries]


def _unpack(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, budget: Budget
) -> Iterator[Piece]:
    if entry.flag_bits & _ENCRYPTED:
        unread = Unread(Reason.ENCRYPTED, "an archive member with a password", name)
    else:
        try:
            # zipfile stops at the declared size, so a bomb is refused before it is opened.
            budget.unpack(entry.file_size)
            data = archive.read(entry)
        except OverLimitError as error:
            unread = Unread(Reason.LIMIT, str(error), name)
        except NotImplementedError:
            unread = Unread(Reason.UNSUPPORTED, "an unknown compression method", name)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError):
            unread = Unread(Reason.DAMAGED, "could not be unpacked", name)
        else:
            yield Member(
                name, data, furniture=data.startswith(_FINDER_FILES) and len(data) < _SMALL
            )
            return
    yield Member(name, b"")  # Its name can still be read.
    yield unread
