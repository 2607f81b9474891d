"""The shared HTTP pool, and the client for each protocol."""

import importlib
import ssl
from contextlib import suppress

import httpx
import truststore

from tuppence.core.errors import SettingsError
from tuppence.llm.clients.anthropic import AnthropicClient
from tuppence.llm.clients.base import Client
from tuppence.llm.clients.gemini import GeminiClient
from tuppence.llm.clients.ollama import OllamaClient
from tuppence.llm.clients.openai_chat import ChatClient
from tuppence.llm.clients.openai_responses import ResponsesClient
from tuppence.llm.models.providers import Protocol

CLIENTS: dict[Protocol, type[Client]] = {
    Protocol.OPENAI_CHAT: ChatClient,
    Protocol.OPENAI_RESPONSES: ResponsesClient,
    Protocol.ANTHROPIC: AnthropicClient,
    Protocol.GEMINI: GeminiClient,
    Protocol.OLLAMA: OllamaClient,
}


def open_pool() -> httpx.AsyncClient:
    with suppress(ImportError):  # httpx would import it during the first request, on the event loop
        importlib.import_module("anyio._backends._asyncio")
    try:
        return httpx.AsyncClient(
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # No read timeout: it would leave a timer behind for every read. `Watchdog` does that job.
            timeout=httpx.Timeout(None, connect=10),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=60),
            # A proxy cannot reach this machine's own servers.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
            headers={"user-agent": "tuppence", "accept-encoding": "gzip"},
        )
    except (ValueError, httpx.InvalidURL):
        raise SettingsError(
            "A proxy variable (HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY) cannot be read. "
            "Use an address such as http://proxy:8080 or socks5://proxy:1080, and start Tuppence again."
        ) from None
