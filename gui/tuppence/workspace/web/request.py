"""One bounded request to an address that was checked first."""

import asyncio
import ipaddress
import re
import socket
import ssl
import zlib
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore
from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.text import size_in_words
from tuppence.workspace.disk.threads import in_background

LARGEST_PAGE = 5_000_000
_LONGEST_URL = 2_000
_HOST = re.compile(rb"[\w:][\w.:-]*")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_HEADERS = {
    "user-agent": "tuppence",
    "accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
    "accept-encoding": "gzip",
}


class Page(Struct, frozen=True):
    status: int
    kind: str = ""  # its media type
    charset: str | None = None
    body: bytes = b""
    location: str = ""  # of a redirect


def checked_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """The URL in normal form, so that the same text is judged, shown and requested."""
    try:
        url = base.join(text.strip()) if base else httpx.URL(text.strip())
        if (
            url.scheme not in ("http", "https")
            or not _HOST.fullmatch(url.raw_host)
            or not 0 < (url.port or 1) < 65536
        ):
            raise ToolError(f"{text} is not an http:// or https:// address, so it cannot be fetched.")
        url = url.copy_with(host=url.raw_host.decode().rstrip("."), raw_path=url.raw_path, fragment=None)
    except (httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"That is not a valid address: {error}") from None
    if url.userinfo:
        raise ToolError("An address cannot hold a user name or password.")
    if len(str(url)) > _LONGEST_URL:
        raise ToolError(f"An address can have at most {_LONGEST_URL:,} characters.")
    return url


def is_private(host: str) -> bool:
    """Whether the name or address itself is local or private. Nothing is looked up."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = ipaddress.IPv4Address(address.packed[-4:])
    return not address.is_global or address.is_multicast


def proxy_for(url: httpx.URL) -> str | None:
    # A proxy cannot reach this machine's own servers.
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


async def look_up(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ToolError(f"The host {host} was not found.") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def get(url: httpx.URL, addresses: list[str], proxy: str | None) -> Page:
    """Connects to `addresses` and no others, or leaves the name to the proxy."""
    headers = {**_HEADERS, "host": url.netloc.decode()}
    extensions = {} if proxy else {"sni_hostname": url.raw_host.decode()}
    *firsts, last = [url] if proxy else [url.copy_with(host=address) for address in addresses]
    # A client of its own, so that no cookie or connection passes from one request to the next.
    async with await in_background(lambda: _client(proxy)) as client:

        async def attempt(target: httpx.URL) -> Page:
            async with client.stream("GET", target, headers=headers, extensions=extensions) as response:
                return await _page(response)

        try:
            for target in firsts:
                try:
                    return await attempt(target)
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    continue
            return await attempt(last)
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
            raise ToolError(f"Could not fetch {url}: {str(error) or type(error).__name__}") from None


def _client(proxy: str | None) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(None, connect=10),
            proxy=proxy,
            trust_env=False,
        )
    except (ValueError, httpx.InvalidURL):
        raise ToolError("A proxy variable (HTTPS_PROXY, HTTP_PROXY or ALL_PROXY) cannot be read.") from None


async def _page(response: httpx.Response) -> Page:
    if response.has_redirect_location:
        return Page(response.status_code, location=response.headers["location"])
    # httpx would unpack each chunk whole, however large it grows.
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, LARGEST_PAGE + 1) if packed else chunk
        if max(len(body), response.num_bytes_downloaded) > LARGEST_PAGE:
            raise ToolError(f"The page is larger than {size_in_words(LARGEST_PAGE)}, so it was not fetched.")
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Page(response.status_code, kind, response.charset_encoding, bytes(body))
