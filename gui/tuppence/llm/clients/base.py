"""What all protocols share: sending a request, reading its answer, naming its failure."""

import asyncio
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, ClassVar

import httpx
import msgspec

from tuppence.core.messages import AssistantMessage
from tuppence.core.secrets import masked
from tuppence.llm.calls.failures import (
    Failure,
    ModelError,
    blaming_images,
    fitting_output,
    provider_error,
    refused_field,
)
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.images import asks_about_an_image, count_shown
from tuppence.llm.calls.prompt import IMAGES, Prompt
from tuppence.llm.calls.reply import Reply
from tuppence.llm.clients.watchdog import Watchdog
from tuppence.llm.models.destination import Destination, public_address
from tuppence.llm.models.model import Traits
from tuppence.llm.models.providers import Provider
from tuppence.llm.wire import limits
from tuppence.llm.wire.bodies import decoded, pieces_of, start_of_body, whole_body
from tuppence.llm.wire.framing import Lines, ServerSentEvents
from tuppence.llm.wire.limits import ExcessError, check_count, check_size

Json = dict[str, Any]

_TURN_SECONDS = 0.004
LOOKUP_SECONDS = 20
LIST_SECONDS = 60  # for all its requests
ERROR_SECONDS = 5  # for an error's body
_LONGEST_MODEL_ID = 500
_MESSAGES_IN_A_FRAME = 1000  # more are encoded in a thread
_PIECE_BYTES = 2**20
# What reading JSON of another shape than the protocol's raises.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class Reader(ABC):
    """Turns one response into a `Reply`."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply

    @abstractmethod
    def event(self, data: Json) -> bool:
        """Read one streamed event. False if it only keeps the connection alive."""

    @abstractmethod
    def whole(self, data: Json) -> None:
        """Read a response that was not streamed."""

    def bytes_kept(self) -> int:
        """The words so far, and whatever this reader has gathered in its lists and tables."""
        gathered = [value for value in vars(self).values() if isinstance(value, list | dict)]
        names = [(call.id, call.name) for call in self.reply.calls]
        return self.reply.bytes_received() + len(msgspec.json.encode([gathered, names]))


class _Gauge:
    """Holds a stream to the limits."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._size = self._events = 0
        self._weigh_at = limits.MOST_ANSWER_BYTES // 2

    def add(self, size: int, events: int) -> None:
        self._size += size
        self._events += events
        check_size(self._size, limits.MOST_RESPONSE_BYTES, "it")
        check_count(self._events, limits.MOST_EVENTS, "events")
        if self._size > self._weigh_at:
            check_size(kept := self._reader.bytes_kept(), limits.MOST_ANSWER_BYTES, "its content")
            # Weighing is slow, and a reader keeps at most two copies of what arrives.
            self._weigh_at = self._size + max((limits.MOST_ANSWER_BYTES - kept) // 2, limits.MIB)


class Client(ABC):
    """Speaks one protocol, with one address and key."""

    framing: ClassVar[type[Lines]] = ServerSentEvents
    reader: ClassVar[type[Reader]]

    def __init__(
        self,
        http: httpx.AsyncClient,
        provider: Provider,
        secret: str = "",
        key_name: str = "",
        destination: Destination | None = None,
    ) -> None:
        self.provider = provider
        self.key_name = key_name
        self._http = http
        self._secret = secret
        self._destination = destination or Destination(provider.base_url)

    @abstractmethod
    def request(self, prompt: Prompt) -> tuple[str, Json]:
        """The path and body that ask for an answer."""

    @abstractmethod
    def shape(self, turn: Turn, previous: Turn | None) -> Iterator[Json]:
        """A turn of the history, as this protocol's messages."""

    @abstractmethod
    async def models(self) -> dict[str, Traits]:
        """Every model on offer, by id."""

    async def describe(self, model_id: str) -> Traits | None:
        """Traits that must be fresh before a call, where a protocol has such."""
        return None

    async def check_key(self) -> None:
        """Prove the key without spending tokens, where listing the models does not."""
        return

    async def list_models(self) -> dict[str, Traits]:
        try:
            async with asyncio.timeout(LIST_SECONDS):
                models = await self.models()
            check_count(len(models), limits.MOST_MODELS, "models")
            return {id: traits for id, traits in models.items() if len(id) <= _LONGEST_MODEL_ID}
        except TimeoutError:
            raise self.error(Failure.UNREACHABLE, f"no list of models in {LIST_SECONDS} seconds") from None
        except ExcessError as excess:
            raise self.error(Failure.EXCESSIVE, str(excess)) from None
        except ModelError as error:
            raise self.error(Failure.WRONG_ADDRESS) if error.failure is Failure.NOT_FOUND else error from None
        except _WRONG_SHAPE:
            raise self.error(Failure.UNREADABLE, "it is not a list of models") from None

    def headers(self, secret: str) -> dict[str, str]:
        return {"authorization": f"Bearer {secret}"} if secret else {}

    async def complete(self, reply: Reply) -> None:
        prompt = reply.prompt
        if not prompt.shows_images and asks_about_an_image(prompt.messages):
            raise self.error(Failure.NO_VISION)
        is_long = prompt.history.backlog(prompt.messages) > _MESSAGES_IN_A_FRAME
        path, body, content = (
            await asyncio.to_thread(self._encode, prompt) if is_long else self._encode(prompt)
        )
        reply.is_billed = True
        accepted = False
        try:
            async with asyncio.timeout(None) as deadline:
                with Watchdog(reply, deadline) as watchdog:
                    async with self._open(path, content) as response:
                        accepted = True
                        await self._read(response, reply, prompt.model.stream, watchdog)
        except TimeoutError:
            if not reply.ended:
                raise self.error(Failure.STALLED, watchdog.complaint) from None
        except ModelError as error:
            error.refused_field = refused_field(error, body)
            error.fitting_output = fitting_output(error, prompt.max_output or prompt.model.output_limit)
            if error.failure is Failure.WEB_PAGE or not (accepted or error.failure is Failure.CUT):
                reply.is_billed = False
            if not (reply.ended and error.failure is Failure.CUT):
                raise _in_view_of_images(error, prompt) from error.__cause__
        if reply.finish is None and not reply.ended:
            raise self.error(Failure.CUT)

    def history(self, prompt: Prompt, *opening: Json) -> list[Any]:
        return prompt.history.encode(
            prompt.messages,
            prompt.model.ref,
            list(opening),
            self.shape,
            prompt.shows_images,
            prompt.max_images,
        )

    def native(self, turn: AssistantMessage) -> Any:
        """The provider's own form of a turn, which only turns of the model being asked still have."""
        return turn.native and turn.native.get(self.provider.protocol)

    def _encode(self, prompt: Prompt) -> tuple[str, Json, bytes]:
        path, body = self.request(prompt)
        body = {name: value for name, value in body.items() if name not in prompt.omitted}
        return path, body, msgspec.json.encode(body)

    async def lookup(self, path: str, body: Json | None = None) -> Any:
        """A quick request for JSON: a GET, or a POST when there is a body."""
        content = None if body is None else msgspec.json.encode(body)
        try:
            async with asyncio.timeout(LOOKUP_SECONDS), self._open(path, content) as response:
                return self._decode(await whole_body(response))
        except TimeoutError:
            raise self.error(Failure.UNREACHABLE, f"no answer in {LOOKUP_SECONDS} seconds") from None

    async def pages(self, path: str, next_query: Callable[[Json], str]) -> AsyncIterator[Json]:
        """Every page of a list. `next_query` gives the parameter that asks for the following one."""
        asked, query = set[str](), ""
        while query not in asked:
            asked.add(query)
            check_count(len(asked), limits.MOST_PAGES, "pages")
            yield (page := await self.lookup(f"{path}&{query}" if query else path))
            query = next_query(page)

    async def follow(self, path: str, body: Json) -> AsyncIterator[Json]:
        """The events of a long request that is not a model call."""
        framing = self.framing()
        async with self._open(path, msgspec.json.encode(body)) as response:
            async for data in pieces_of(response):
                for event in map(self._decode, framing.feed(data)):
                    if not isinstance(event, dict):
                        raise self.error(Failure.UNREADABLE, f"it is not {self.provider.protocol}")
                    self._raise_error_in(event)
                    yield event
                    await asyncio.sleep(0)

    def error(self, failure: Failure, detail: str = "") -> ModelError:
        return ModelError(failure, self.provider, self._masked(detail))

    def _masked(self, text: str) -> str:
        return masked(text, [self._secret, *self._destination.secrets])

    @asynccontextmanager
    async def _open(self, path: str, content: bytes | None) -> AsyncIterator[httpx.Response]:
        method, headers = "GET", self.headers(self._secret) | self._destination.headers
        if content is not None:
            method, headers["content-type"] = "POST", "application/json"
            headers["content-length"] = str(len(content))
        sent = content and _in_pieces(content)
        try:
            url = _address(self._destination.address, path)
            async with self._http.stream(method, url, content=sent, headers=headers) as response:
                if not response.is_success:
                    raise await self._refusal(response)
                yield response
        except ExcessError as excess:
            raise self.error(Failure.EXCESSIVE, str(excess)) from None
        except httpx.InvalidURL:  # its words can quote a part of a password
            raise self.error(Failure.UNREACHABLE, "the address is not valid") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            failure = Failure.UNTRUSTED if _is_untrusted(error) else Failure.UNREACHABLE
            raise self.error(failure, str(error)) from None
        except httpx.RemoteProtocolError:  # its words only say the same in jargon
            raise self.error(Failure.CUT) from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise self.error(Failure.CUT, str(error)) from None

    async def _read(self, response: httpx.Response, reply: Reply, stream: bool, watchdog: Watchdog) -> None:
        reader = self.reader(reply)
        try:
            if not stream or "text/html" in response.headers.get("content-type", ""):
                self._read_whole(reader, await whole_body(response))
                return
            framing, gauge, turn_ends = self.framing(), _Gauge(reader), time.monotonic() + _TURN_SECONDS
            async for data in pieces_of(response):
                payloads = framing.feed(data)
                gauge.add(len(data), len(payloads))
                for payload in payloads or (b"",):
                    is_past_the_end = reply.ended
                    if payload and self._read_event(reader, payload) and not is_past_the_end:
                        watchdog.heard()
                    reply.publish_soon()
                    # Events that have piled up come without a pause, which would shut out the window.
                    if time.monotonic() > turn_ends:
                        await asyncio.sleep(0)
                        turn_ends = time.monotonic() + _TURN_SECONDS
            for last in filter(_is_whole, framing.close()):
                self._read_event(reader, last)
            if framing.stray and not reply.ended:
                self._read_whole(reader, framing.stray)
        except _WRONG_SHAPE as error:
            raise self.error(Failure.UNREADABLE, f"it is not {self.provider.protocol} ({error!r})") from error
        finally:
            if stream:
                reply.publish()

    def _read_event(self, reader: Reader, payload: bytes) -> bool:
        if payload == b"[DONE]":
            reader.reply.ended = True
            return False
        data = self._decode(payload)
        heard = reader.event(data)  # before the error, whose event can carry usage
        self._raise_error_in(data)
        check_count(len(reader.reply.calls), limits.MOST_TOOL_CALLS, "tool calls")
        return heard

    def _read_whole(self, reader: Reader, body: bytes) -> None:
        data = self._decode(body)
        self._raise_error_in(data)
        reader.whole(data)
        check_count(len(reader.reply.calls), limits.MOST_TOOL_CALLS, "tool calls")
        reader.reply.ended = True

    def _raise_error_in(self, data: Json) -> None:
        if data.get("type") == "response.failed":
            data = {"error": data["response"].get("error") or "the response failed"}
        if data.get("error") or data.get("type") == "error":
            raise provider_error(self.provider, self._error_in(msgspec.json.encode(data)))

    async def _refusal(self, response: httpx.Response) -> ModelError:
        status = response.status_code
        if response.is_redirect:  # never followed: the key and the headers would go along
            place = public_address(response.headers.get("location", ""))
            return self.error(Failure.WEB_PAGE, f"it redirects to {place}")
        body, is_whole = await start_of_body(response, ERROR_SECONDS)
        if _is_page(body):
            error = self.error(Failure.WEB_PAGE, f"HTTP {status}")
            error.is_transient = response.is_server_error
            return error
        said = self._error_in(body)
        if not is_whole and isinstance(said, str):
            limit = f"{limits.MOST_ERROR_BYTES // limits.MIB} MiB or {ERROR_SECONDS:g} seconds"
            said = f"HTTP {status}, with a message that goes on past the limit of {limit}: {said}"
        return provider_error(self.provider, said, status, response.headers, self._destination.headers)

    def _error_in(self, body: bytes) -> Any:
        """As JSON if it is that, and without secrets."""
        text = self._masked(body[: limits.MOST_ERROR_BYTES].decode(errors="replace"))
        try:
            return decoded(text.encode())
        except (ValueError, ExcessError):
            return text

    def _decode(self, payload: bytes) -> Any:
        try:
            return decoded(payload)
        except ValueError:
            if _is_page(payload):
                raise self.error(Failure.WEB_PAGE) from None
            raise self.error(Failure.UNREADABLE, payload[: 2**16].decode(errors="replace")) from None


@lru_cache(32)  # httpx checks an address character by character
def _address(base_url: str, path: str) -> httpx.URL:
    base, _, query = base_url.partition("?")
    return httpx.URL(base + path + (query and ("&" if "?" in path else "?") + query))


def _in_view_of_images(error: ModelError, prompt: Prompt) -> ModelError:
    if not count_shown(prompt.messages, prompt.shows_images):
        return error
    error = blaming_images(error)
    # The run can go on without earlier images, but not without one that the user has just asked about.
    if error.failure is Failure.NO_VISION and not asks_about_an_image(prompt.messages):
        error.refused_field = IMAGES
    return error


async def _in_pieces(content: bytes) -> AsyncIterator[bytes]:
    """Handed over whole, a body stays in one of httpx's reference cycles, and copying a large one takes frames."""
    for start in range(0, len(content), _PIECE_BYTES):
        yield content[start : start + _PIECE_BYTES]


def _is_page(body: bytes) -> bool:
    return body.lstrip().startswith(b"<")


def _is_whole(payload: bytes) -> bool:
    """Whether a payload that ended with the connection was finished."""
    try:
        decoded(payload)
    except ValueError:
        return payload == b"[DONE]"
    return True


def _is_untrusted(error: BaseException | None) -> bool:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error is not None
    return _is_untrusted(error.__cause__ or error.__context__)


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}
