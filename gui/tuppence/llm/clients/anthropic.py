"""Anthropic's Messages API."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import quote

import msgspec

from tuppence.core.messages import (
    AssistantMessage,
    Attachment,
    Finish,
    Message,
    ToolResult,
    ToolStatus,
    UserMessage,
)
from tuppence.core.usage import Usage
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.prompt import Prompt, arguments_of
from tuppence.llm.calls.reply import PartialCall, Reply
from tuppence.llm.clients.base import Client
from tuppence.llm.clients.endpoint import Endpoint
from tuppence.llm.clients.reader import Reader
from tuppence.llm.models.model import THINKING_BUDGETS, Traits
from tuppence.llm.models.providers import Provider
from tuppence.llm.wire.fields import Json, as_count, as_name, as_object, as_objects, as_text, present, type_of

_VERSION = "2026-10-21"  # it has no sampling parameters, so no temperature is sent
_MANTLE = re.compile(r"bedrock-mantle\.[\w-]+\.api\.aws")
_CACHED = {"type": "ephemeral"}
_MOST_CALLS_IN_REACH = 6  # a cache mark looks back 20 blocks, and a call with its result is two
_LATER_EFFORTS = "mid-conversation-output-config-2026-07-01"
_LONGEST_UNSTREAMED = 20_000  # tokens; longer answers outlast the connection
_SMALLEST_BUDGET = 1024
_FINISHES = {
    "max_tokens": Finish.LENGTH,
    "model_context_window_exceeded": Finish.LENGTH,
    "pause_turn": Finish.LENGTH,
    "refusal": Finish.REFUSED,
}


class AnthropicReader(Reader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._blocks: list[Json] = []
        self._pieces: dict[str, list[str]] = {}  # of the open block, by field
        self._call = PartialCall()
        self._usage: Json = {}
        reply.native = self._blocks

    def event(self, data: Json) -> bool:
        match data["type"]:
            case "content_block_delta":
                self._delta(data["delta"])
            case "content_block_start":
                self._start(data["content_block"])
            case "content_block_stop":
                self._stop()
            case "message_start":
                self._read_metadata(data["message"])
            case "message_delta":
                self._read_metadata(data["delta"] | {"usage": data.get("usage")})
            case "message_stop":
                self.reply.ended = True
            case _:
                return False
        return True

    def whole(self, data: Json) -> None:
        for block in data["content"]:
            self._start(block)
            self._stop()
        self._read_metadata(data)

    def _start(self, block: Json) -> None:
        self._blocks.append(block)
        if type_of(block) == "tool_use":
            self._call = self.reply.add_call(as_text(block["id"]), as_text(block["name"]))
        self.reply.add_text(as_text(block.get("text")))
        self.reply.add_thinking(as_text(block.get("thinking")))

    def _delta(self, delta: Json) -> None:
        field = delta["type"].removesuffix("_delta")
        if field == "input_json":
            self.reply.add_arguments(self._call, delta["partial_json"])
        elif field in ("text", "thinking", "signature") and isinstance(delta[field], str):
            self._pieces.setdefault(field, []).append(delta[field])
            if field != "signature":
                (self.reply.add_text if field == "text" else self.reply.add_thinking)(delta[field])

    def _stop(self) -> None:
        block = self._blocks[-1]
        for field, pieces in self._pieces.items():
            block[field] = (block.get(field) or "") + "".join(pieces)
        self._pieces.clear()
        if block["type"] == "tool_use":
            if not any(self._call.arguments):
                self.reply.add_arguments(self._call, block.get("input") or {})
            block["input"] = {}  # the message keeps the arguments, and one copy is enough
        elif block["type"] == "text" and not block["text"].strip():
            self._blocks.pop()  # the API sends blank text blocks, but refuses them in a request

    def _read_metadata(self, message: Json) -> None:
        self.reply.answered_by = as_name(message.get("model")) or self.reply.answered_by
        if reason := as_name(message.get("stop_reason")):
            self.reply.finish = _FINISHES.get(reason, Finish.COMPLETE)
        if counts := as_object(message.get("usage")):
            # Running totals, so later ones replace earlier. Some gateways end with zeros for the prompt.
            self._usage |= {name: it for name, it in counts.items() if it or name == "output_tokens"}
            self.reply.usage = None  # the first event's output is not final
            self.reply.count(_usage(self._usage))
            self.reply.is_regional = self._usage.get("inference_geo") == "us"


def _usage(counts: Json) -> Usage:
    read = as_count(counts.get("cache_read_input_tokens"))
    written = as_count(counts.get("cache_creation_input_tokens"))
    return Usage(
        input=as_count(counts.get("input_tokens")) + read + written,
        cache_read=read,
        cache_write=written,
        cache_write_long=as_count(as_object(counts.get("cache_creation")).get("ephemeral_1h_input_tokens")),
        output=as_count(counts.get("output_tokens")),
        reasoning=as_count(as_object(counts.get("output_tokens_details")).get("thinking_tokens")),
    )


class AnthropicClient(Client):
    reader = AnthropicReader
    headers: ClassVar = {"anthropic-version": _VERSION}

    @staticmethod
    def key_headers(provider: Provider) -> tuple[str, ...]:
        # The official SDK sends a bearer token; many gateways still read only x-api-key. Bedrock refuses both at once.
        return ("authorization",) if _MANTLE.fullmatch(provider.hosts[0]) else ("authorization", "x-api-key")

    def request(self, prompt: Prompt) -> tuple[str, Json]:
        model = prompt.model
        limit = prompt.max_output or model.output_limit
        limit = limit if model.stream else min(limit, _LONGEST_UNSTREAMED)
        effort = None if model.traits.thinking_budget else prompt.effort
        eager = {"eager_input_streaming": True} if self.provider.dialect.eager_arguments else {}
        tools = [
            {"name": it.name, "description": it.description, "input_schema": it.parameters} | eager
            for it in prompt.tools
        ]
        return "/v1/messages", present(
            model=model.id,
            max_tokens=limit,
            stream=model.stream,
            thinking=_thinking(prompt, limit),
            output_config={"effort": effort} if effort else None,
            cache_control=_CACHED,
            tools=tools or None,
            # A separate cache mark here lets a new chat reuse the cached tools and instructions.
            system=[{"type": "text", "text": prompt.system, "cache_control": _CACHED}],
            messages=self._messages(prompt),
        )

    def endpoint_for(self, prompt: Prompt) -> Endpoint:
        if not prompt.later_efforts:
            return self.endpoint
        return replace(self.endpoint, protocol_headers=self.headers | {"anthropic-beta": _LATER_EFFORTS})

    def _messages(self, prompt: Prompt) -> list[Any]:
        messages, index_of = self.history(prompt), prompt.history.index_of_answer
        if (wide := _wide_step(prompt.messages)) and "cache_control" not in prompt.omitted:
            before = index_of(prompt.start + wide) - 1  # the end of the last request
            messages[before] = msgspec.json.decode(messages[before])
            messages[before]["content"][-1]["cache_control"] = _CACHED
        for position, effort in reversed(prompt.later_efforts):
            change = {"role": "system", "content": [], "output_config": {"effort": effort}}
            messages.insert(index_of(position), change)
        return messages

    def shape(self, turn: Turn, previous: Turn | None) -> Iterator[Json]:
        if isinstance(turn, UserMessage):
            yield {"role": "user", "content": _content(turn.content, turn.images)}
        elif isinstance(turn, AssistantMessage):
            yield {"role": "assistant", "content": _blocks(turn, self.native(turn))}
        else:
            yield {"role": "user", "content": [_result(result) for result in turn]}

    async def models(self) -> dict[str, Traits]:
        return {
            it["id"]: _traits(it)
            async for page in self.endpoint.pages("/v1/models?limit=1000", _next_page)
            for it in as_objects(page["data"])
            if as_name(it.get("id")) and it.get("lifecycle") != "retired"
        }


def _wide_step(messages: Sequence[Message]) -> int | None:
    """The index of the last answer, if it has so many calls that the cache before it needs its own mark."""
    for position in reversed(range(len(messages))):
        if isinstance(answer := messages[position], AssistantMessage):
            return position if len(answer.tool_calls) > _MOST_CALLS_IN_REACH else None
    return None


def _next_page(page: Json) -> str:
    return f"after_id={quote(page['last_id'])}" if page.get("has_more") else ""


def _thinking(prompt: Prompt, limit: int) -> Json | None:
    traits = prompt.model.traits
    if not traits.thinking_budget:
        # Without asking for the summary, newer models send thinking that is empty.
        return {"type": "adaptive", "display": "summarized"} if traits.thinking else None
    budget = min(THINKING_BUDGETS.get(prompt.effort or "", 0), prompt.model.output_limit // 2)
    # Near a cap or a full context the limit shrinks with each call, and every new budget empties the cache.
    while budget > max(limit // 2, _SMALLEST_BUDGET):
        budget = max(budget // 2, _SMALLEST_BUDGET)
    budget = budget if budget <= limit // 2 else 0
    return {"type": "enabled", "budget_tokens": budget} if budget >= _SMALLEST_BUDGET else None


def _blocks(turn: AssistantMessage, native: list[Json] | None) -> list[Json]:
    calls = (
        {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call) or {}}
        for call in turn.tool_calls
    )
    if native:
        return [block | next(calls) if block["type"] == "tool_use" else block for block in native]
    return [*([{"type": "text", "text": turn.text}] if turn.text.strip() else []), *calls]


def _content(text: str, images: tuple[Attachment, ...]) -> list[Json]:
    sources = ({"type": "base64", "media_type": it.media_type, "data": it.image} for it in images)
    return [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": text}]


def _result(result: ToolResult) -> Json:
    failed = result.status is not ToolStatus.DONE
    content = _content(result.output, result.images) if result.images else result.output
    return present(type="tool_result", tool_use_id=result.call_id, content=content, is_error=failed or None)


def _traits(entry: Json) -> Traits:
    def supports(*path: str) -> bool:
        node = as_object(entry.get("capabilities"))
        for name in path:
            node = as_object(node.get(name))
        return bool(node.get("supported"))

    by_budget = supports("thinking") and not supports("thinking", "types", "adaptive")
    levels = [level for level in ("low", "medium", "high", "xhigh", "max") if supports("effort", level)]
    return Traits(
        context_length=as_count(entry.get("max_input_tokens")) or None,
        max_output=as_count(entry.get("max_tokens")) or None,
        vision=supports("image_input") if as_object(entry.get("capabilities")) else None,
        thinking=supports("thinking"),
        thinking_budget=by_budget,
        efforts=tuple(THINKING_BUDGETS if by_budget else levels),
    )
