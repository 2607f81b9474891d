"""What the clients of all protocols share: making one model call, and listing models."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, ClassVar

import httpx
import msgspec

from tuppence.core.messages import AssistantMessage
from tuppence.llm.auth.auth import Auth
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.images import asks_about_an_image
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.refusals import with_refused_part
from tuppence.llm.calls.reply import Reply
from tuppence.llm.clients.endpoint import Endpoint
from tuppence.llm.clients.reader import Reader
from tuppence.llm.clients.watchdog import Watchdog
from tuppence.llm.models.destination import Destination
from tuppence.llm.models.model import Traits
from tuppence.llm.models.providers import Provider
from tuppence.llm.wire import limits
from tuppence.llm.wire.fields import Json
from tuppence.llm.wire.limits import ExcessError, check_count

LIST_SECONDS = 60  # for all the requests of one model list
_LONGEST_MODEL_ID = 500
_MESSAGES_IN_A_FRAME = 1000  # more are encoded in a thread
# Raised when a server's JSON does not have the protocol's shape.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class Client(ABC):
    """Speaks one protocol to one provider."""

    reader: ClassVar[type[Reader]]
    headers: ClassVar[dict[str, str]] = {}  # sent with every request

    def __init__(
        self, http: httpx.AsyncClient, provider: Provider, destination: Destination, auth: Auth, key_name: str
    ) -> None:
        self.provider = provider
        self.key_name = key_name
        self.around_call: Callable[[], AbstractContextManager[None]] = nullcontext  # to note the key's use
        self.endpoint = Endpoint(http, provider, destination, auth, self.headers)

    @staticmethod
    def key_headers(provider: Provider) -> tuple[str, ...]:
        """The headers that carry an API key."""
        return ("authorization",)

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
        """Look up a model's traits just before a call, if this protocol needs that."""
        return None

    async def check_key(self) -> bool | None:
        """Test the key at no cost, for a provider whose model list needs no key.

        Returns whether the account has never bought credit, if the provider says.
        """
        return None

    async def list_models(self) -> dict[str, Traits]:
        try:
            async with asyncio.timeout(LIST_SECONDS):
                models = await self.models()
            check_count(len(models), limits.MOST_MODELS, "models")
            return {id: traits for id, traits in models.items() if len(id) <= _LONGEST_MODEL_ID}
        except TimeoutError:
            detail = f"no list of models in {LIST_SECONDS} seconds"
            raise self.endpoint.error(Failure.UNREACHABLE, detail) from None
        except ExcessError as excess:
            raise self.endpoint.error(Failure.EXCESSIVE, str(excess)) from None
        except ModelError as error:
            if error.failure is Failure.NOT_FOUND:
                raise self.endpoint.error(Failure.WRONG_ADDRESS) from None
            raise
        except _WRONG_SHAPE:
            raise self.endpoint.error(Failure.UNREADABLE, "it is not a list of models") from None

    async def complete(self, reply: Reply) -> None:
        prompt = reply.prompt
        if not prompt.shows_images and asks_about_an_image(prompt.messages):
            raise self.endpoint.error(Failure.NO_VISION)
        is_long = prompt.history.backlog(prompt.messages) > _MESSAGES_IN_A_FRAME
        encoded = await asyncio.to_thread(self._encode, prompt) if is_long else self._encode(prompt)
        path, body, content = encoded
        reply.is_billed = True
        accepted = False
        try:
            async with asyncio.timeout(None) as deadline:
                with closing(Watchdog(reply, deadline)) as watchdog:
                    async with self.endpoint_for(prompt).open(path, content) as response:
                        accepted = True
                        await self._read(response, reply, watchdog)
        except TimeoutError:
            if not reply.ended:
                raise self.endpoint.error(Failure.STALLED, watchdog.reason) from None
        except ModelError as error:
            if error.failure is Failure.WEB_PAGE or not (accepted or error.failure is Failure.CUT):
                reply.is_billed = False
            if not (reply.ended and error.failure is Failure.CUT):
                raise with_refused_part(error, prompt, body) from error.__cause__
        if reply.finish is None and not reply.ended:
            raise self.endpoint.error(Failure.CUT)

    def endpoint_for(self, prompt: Prompt) -> Endpoint:
        """A protocol may need further headers for some prompts."""
        return self.endpoint

    def history(self, prompt: Prompt, *opening: Json) -> list[Any]:
        turns = prompt.history.encode(
            prompt.messages,
            prompt.model.ref,
            self.shape,
            prompt.shows_images,
            prompt.max_images,
            prompt.start,
        )
        return [*opening, *turns]

    def native(self, turn: AssistantMessage) -> Any:
        """The turn as the provider sent it. Turns by other models have lost it by now."""
        return turn.native and turn.native.get(self.provider.protocol)

    def _encode(self, prompt: Prompt) -> tuple[str, Json, bytes]:
        path, body = self.request(prompt)
        if prompt.search:
            from tuppence.llm.clients.searching import FORMATS

            body |= FORMATS[prompt.search.protocol].fields(prompt.search)
        body = {name: value for name, value in body.items() if name not in prompt.omitted}
        return path, body, msgspec.json.encode(body)

    async def _read(self, response: httpx.Response, reply: Reply, watchdog: Watchdog) -> None:
        try:
            await self.reader(reply).read(response, self.endpoint, watchdog.reset)
        except _WRONG_SHAPE as error:
            detail = f"it is not {self.provider.protocol} ({error!r})"
            raise self.endpoint.error(Failure.UNREADABLE, detail) from error
        finally:
            if reply.model.stream:
                reply.publish()
