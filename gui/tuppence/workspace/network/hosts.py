"""A host and port in one spelling, so that the same thing is judged, shown and connected to."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.rules import fits
from tuppence.workspace.web.request import is_private

LOCAL = "localhost"
_LOCAL_NAMES = (LOCAL, "127.0.0.1", "::1", "0.0.0.0")
_WEB_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,252}")
_PATTERN = re.compile(r"(?:\w+://)?(?:\[(.+)\]|([^:/]+))(?::([\d*?]+))?/?")


class Host(Struct, frozen=True):
    name: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Host":
        """From `HOST`, `HOST:PORT`, a URL, or a number for a port of this machine. Raises `ValueError`."""
        text = f"{LOCAL}:{text}" if (text := text.strip()).isdecimal() else text
        url = urlsplit(text if "://" in text else f"//{text}")
        name = (url.hostname or "").rstrip(".").encode("idna").decode()
        try:
            name = str(ipaddress.ip_address(name))
        except ValueError:
            if not _NAME.fullmatch(name):
                raise ValueError("That is no host's name") from None
        name = LOCAL if name in _LOCAL_NAMES else name
        if url.port == 0 or (name == LOCAL and not (url.port or url.scheme)):
            raise ValueError("It needs a port")
        return cls(name, url.port or _WEB_PORTS.get(url.scheme, 443))

    def __str__(self) -> str:
        """A name without a port stands for both of the web's."""
        is_web = self.port in _WEB_PORTS.values() and not self.is_local
        return self.authority.rpartition(":")[0] if is_web else self.authority

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def is_local(self) -> bool:
        return self.name == LOCAL

    @property
    def is_private(self) -> bool:
        return is_private(self.name)

    def fits(self, pattern: str) -> bool:
        """A pattern without a port covers every port."""
        name, port = _parts(pattern)
        return fits(self.name, name) and fits(str(self.port), port)


def named_hosts(texts: Iterable[str]) -> list[Host]:
    """As a model names them."""
    try:
        return [Host.parse(it) for it in texts]
    except ValueError:
        raise ToolError("Write each of hosts like example.org, example.org:8443 or localhost:5432.") from None


def names_a_host(pattern: str) -> bool:
    return _parts(pattern)[0].strip("*?.") != ""


def local_port(pattern: str) -> int | None:
    """The one port of this machine that it names."""
    name, port = _parts(pattern)
    return int(port) if name == LOCAL and port.isdecimal() and 0 < int(port) < 65536 else None


def _parts(pattern: str) -> tuple[str, str]:
    pattern = pattern.strip().lower()
    parts = _PATTERN.fullmatch(pattern)
    name, port = ((parts[1] or parts[2]).rstrip("."), parts[3] or "*") if parts else (pattern, "*")
    with suppress(UnicodeError):
        name = name.encode("idna").decode()
    return LOCAL if name in _LOCAL_NAMES else name, port
