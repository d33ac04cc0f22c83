"""Whether an address or a host is the organisation's own. In doubt, it is not."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*")
# One plain address, with or without a display name. "%" and "!" route mail on to another domain.
_ADDRESS = re.compile(r"(?:[^<>@]*<)?[^\s<>@%!,;:]+@([^\s<>@]+)>?")


def canonical_domain(domain: str) -> str:
    """In lower case and punycode. Raises ValueError for what is not a domain."""
    domain = domain.strip().removesuffix(".")
    if not _DOMAIN.fullmatch(domain):
        raise ValueError("it must be a domain, such as example.com")
    # Label by label, not through the idna codec, which would equate straße with strasse.
    labels = domain.lower().split(".")
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels
    )


def is_internal_address(address: str, internal: Collection[str]) -> bool:
    match = _ADDRESS.fullmatch(address.strip())
    return match is not None and _is_within(match[1], internal)


def is_internal_host(destination: str, internal: Collection[str]) -> bool:
    """`destination` is a host, a host and port, or a URL."""
    try:
        url = urlsplit(destination if "://" in destination else f"//{destination}")
    except ValueError:
        return False
    return "\\" not in url.netloc and _is_within(url.hostname or "", internal)


def _is_within(domain: str, internal: Collection[str]) -> bool:
    try:
        domain = canonical_domain(domain)
    except ValueError:
        return False
    return any(domain == own or domain.endswith(f".{own}") for own in internal)
