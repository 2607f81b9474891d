"""Opens the shared HTTP pool, and makes a provider's client."""

import pkgutil
from urllib.request import getproxies

import httpx

from tuppence import startup
from tuppence.core.errors import SettingsError
from tuppence.llm.auth.auth import KeyAuth
from tuppence.llm.clients.base import Client
from tuppence.llm.models.destination import Destination
from tuppence.llm.models.providers import Protocol, Provider
from tuppence.llm.wire.transport import CONNECT_SECONDS, IDLE_SECONDS, DirectTransport, system_certificates

_HEADERS = {"user-agent": "tuppence", "accept-encoding": "gzip"}


def client_class(protocol: Protocol) -> type[Client]:
    """Most people use one protocol, so each client loads when first wanted."""
    found: type[Client] = pkgutil.resolve_name(f"tuppence.llm.clients.{protocol.client}")
    return found


def client_with_key(
    pool: httpx.AsyncClient, provider: Provider, destination: Destination | None, secret: str, key_name: str
) -> Client:
    client = client_class(provider.protocol)
    auth = KeyAuth(secret, client.key_headers(provider))
    return client(pool, provider, destination or Destination(provider.base_url), auth, key_name)


def open_pool() -> httpx.AsyncClient:
    """Call it in a thread. httpx's own transport, which speaks to proxies, is loaded only if one is set."""
    direct = DirectTransport()
    if getproxies().keys().isdisjoint(("http", "https", "all")):
        return httpx.AsyncClient(transport=direct, headers=_HEADERS)
    startup.load_anyio_backend()
    try:
        return httpx.AsyncClient(
            verify=system_certificates(),
            # No read timeout: it would leave a timer behind for every read. `Watchdog` does that job.
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS),
            # A proxy cannot reach this machine's own servers.
            mounts={f"all://{host}": direct for host in ("localhost", "127.0.0.1", "[::1]")},
            headers=_HEADERS,
        )
    except (ValueError, httpx.InvalidURL):
        raise SettingsError(
            "A proxy variable (HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY) cannot be read. "
            "Use an address such as http://proxy:8080 or socks5://proxy:1080, and start Tuppence again."
        ) from None
