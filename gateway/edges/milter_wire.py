"""Version 6 of the milter protocol, with no socket in it: packets in, packets out.

It is written here because the libraries are either GPL, or fail on a sender that is not ASCII.
"""

import struct
from dataclasses import dataclass, field
from email.header import Header

from gateway.edges.listening import ProtocolError
from gateway.message import Envelope

LENGTH = struct.Struct("!I")
LONGEST_PACKET = 2**21
LEVEL_HEADER = b"X-Outgate-Level"

_VERSION = 6
_ADD_HEADERS, _CHANGE_HEADERS, _QUARANTINE = 0x01, 0x10, 0x20
_ACTIONS = _ADD_HEADERS | _CHANGE_HEADERS | _QUARANTINE
_NO_HELO, _NO_UNKNOWN, _NO_DATA, _SKIP = 0x02, 0x100, 0x200, 0x400
_NO_REPLY = {b"C": 0x1000, b"M": 0x4000, b"R": 0x8000, b"L": 0x80, b"N": 0x40000}
_LONGEST_REPLY = 480
_MOST_RECIPIENTS = 100_000


def packet(command: bytes, data: bytes = b"") -> bytes:
    return LENGTH.pack(1 + len(data)) + command + data


CONTINUE, SKIP_BODY = packet(b"c"), packet(b"s")


@dataclass
class Mail:
    sender: str
    recipients: list[str] = field(default_factory=list)
    level_headers: int = 0
    """How many it came with. Only we may set one."""


@dataclass(frozen=True)
class Content:
    data: bytes
    is_body: bool = False


@dataclass(frozen=True)
class Ended:
    data: bytes


class Session:
    """One connection. `take` gives what to send back, or what the edge must act on."""

    def __init__(self) -> None:
        self.mail: Mail | None = None
        self.client: str | None = None
        self.is_closed = self.can_skip = False
        self._options = 0
        self._macros: dict[str, str] = {}

    @property
    def is_authenticated(self) -> bool:
        return bool(self._macros.get("auth_authen"))

    @property
    def envelope(self) -> Envelope:
        assert self.mail is not None
        return Envelope(
            self.mail.sender,
            tuple(self.mail.recipients),
            channel="mail",
            client=self.client,
            queue_id=self._macros.get("i"),
            relay=self._macros.get("j") or "postfix",
        )

    def take(self, command: bytes, data: bytes) -> tuple[bytes, Content | Ended | None]:
        reply = b"" if self._options & _NO_REPLY.get(command, 0) else CONTINUE
        strings = data.split(b"\0") if command in b"CDMRL" else []
        match command:
            case b"O":
                return self._negotiate(data), None
            case b"D":
                names = (_text(each).strip("{}") for each in data[1:].split(b"\0")[::2])
                self._macros |= zip(names, map(_text, data[1:].split(b"\0")[1::2]), strict=False)
                self._macros = {
                    name: self._macros.get(name, "") for name in ("i", "j", "auth_authen")
                }
                return b"", None
            case b"C":
                family_port_address = data.partition(b"\0")[2]
                self.client = _text(family_port_address[3:-1]).removeprefix("IPv6:") or None
            case b"M":
                self.mail = Mail(_address(strings[0]))
            case b"A" | b"K" | b"Q":
                self.end_mail()
                self.is_closed = command == b"Q"
                return b"", None
            case b"H" | b"T" | b"U":
                pass
            case _:
                return self._within_mail(command, data, strings, reply)
        return reply, None

    def end_mail(self) -> None:
        self.mail = None
        self._macros.pop("i", None)

    def _within_mail(
        self, command: bytes, data: bytes, strings: list[bytes], reply: bytes
    ) -> tuple[bytes, Content | Ended | None]:
        if self.mail is None:
            raise ProtocolError("a part of a mail came before its sender")
        match command, strings:
            case b"R", [recipient, *_] if len(self.mail.recipients) < _MOST_RECIPIENTS:
                self.mail.recipients.append(_address(recipient))
                return reply, None
            case b"L", [name, value, *_]:
                self.mail.level_headers += name.strip().lower() == LEVEL_HEADER.lower()
                return reply, Content(b"%s: %s\r\n" % (name, value.replace(b"\n", b"\r\n")))
            case b"N", _:
                return reply, Content(b"\r\n")
            case b"B", _:
                return reply, Content(data, is_body=True)
            case b"E", _:
                return b"", Ended(data)
        raise ProtocolError("a command is unknown or malformed")

    def _negotiate(self, data: bytes) -> bytes:
        version, actions, offered = struct.unpack("!III", data[:12].ljust(12, b"\0"))
        if version < 2 or actions & _ACTIONS != _ACTIONS:
            raise ProtocolError("the mail server cannot quarantine; set milter_protocol = 6")
        self._options = offered & (
            _NO_HELO | _NO_UNKNOWN | _NO_DATA | _SKIP | sum(_NO_REPLY.values())
        )
        self.can_skip = bool(self._options & _SKIP)
        return packet(b"O", struct.pack("!III", min(version, _VERSION), _ACTIONS, self._options))


def reply_code(code: str, text: str) -> bytes:
    """One line of printable ASCII. A percent sign would be taken for a format."""
    plain = "".join(each if " " <= each <= "~" else " " for each in text)[:_LONGEST_REPLY]
    return packet(b"y", f"{code} {' '.join(plain.split()).replace('%', '%%')}\0".encode())


def quarantine(reason: str) -> bytes:
    return packet(b"q", reason.encode() + b"\0")


def level_header(mail: Mail, level: str | None) -> bytes:
    """Removes those that the mail came with, and adds ours if there is a level."""
    numbers = range(mail.level_headers, 0, -1)
    edits = [packet(b"m", LENGTH.pack(number) + LEVEL_HEADER + b"\0\0") for number in numbers]
    if level:
        value = Header(" ".join(level.split()), maxlinelen=0).encode().encode()
        edits.append(packet(b"h", b"%s\0%s\0" % (LEVEL_HEADER, value)))
    return b"".join(edits)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _address(raw: bytes) -> str:
    return _text(raw).strip().removeprefix("<").removesuffix(">")
