"""OpenAI's Responses API, which xAI speaks too."""

from collections.abc import Iterator

from tuppence.core.messages import AssistantMessage, Attachment, Finish, UserMessage
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.images import data_url
from tuppence.llm.calls.prompt import Prompt, arguments_of
from tuppence.llm.calls.reply import PartialCall, Reply
from tuppence.llm.clients.openai_common import function, read_usage, reported_usd
from tuppence.llm.clients.openai_models import OpenAIClient
from tuppence.llm.clients.reader import Reader
from tuppence.llm.wire.fields import Json, as_name, as_object, as_text, present, type_of


class ResponsesReader(Reader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._items: dict[int, Json] = {}  # finished ones only: a new one's ciphertext may be partial
        self._calls: dict[int, PartialCall] = {}
        self._streamed: set[int] = set()
        self._has_thought = False

    def event(self, data: Json) -> bool:
        index = data.get("output_index", 0)
        match data["type"].removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._streamed.add(index)
                self.reply.add_text(as_text(data["delta"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._streamed.add(index)
                self._has_thought = True
                self.reply.add_thinking(as_text(data["delta"]))
            case "reasoning_summary_part.added" if self._has_thought:
                self.reply.add_thinking("\n\n")
            case "function_call_arguments.delta" if index in self._calls:
                self.reply.add_arguments(self._calls[index], data["delta"])
            case "output_item.added" if data["item"]["type"] == "function_call":
                item = data["item"]
                self._calls[index] = self.reply.add_call(as_text(item.get("call_id")), as_text(item["name"]))
            case "output_item.done":
                self._finish_item(index, data["item"])
            case "completed" | "incomplete" | "failed":
                self.whole(data["response"])
                self.reply.ended = True
            case "keepalive" | "ping":
                return False
        return True

    def whole(self, data: Json) -> None:
        reply = self.reply
        if not self._items:
            for index, item in enumerate(data["output"] or ()):
                self._finish_item(index, item)
        items = list(self._items.values())
        while items and items[-1]["type"] == "reasoning":
            items.pop()  # the API refuses a reasoning item with nothing after it
        reason = as_object(data.get("incomplete_details")).get("reason")
        parts = [part for item in items if item["type"] == "message" for part in item.get("content") or ()]
        if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
            reply.finish = Finish.REFUSED
        elif data.get("status") != "failed":
            reply.finish = Finish.LENGTH if data.get("status") == "incomplete" else Finish.COMPLETE
        reply.native = items if reply.finish is Finish.COMPLETE else None
        reply.answered_by = as_name(data.get("model")) or reply.answered_by
        reply.service_tier = as_name(data.get("service_tier")) or None
        if usage := as_object(data.get("usage")):
            reply.count(read_usage(usage, "input_tokens", "output_tokens"))
            reply.reported_usd = reported_usd(usage)

    def _begun_call(self, index: int, item: Json) -> PartialCall | None:
        """Find the call by its index, else by its id. A changed index must not make it run twice."""
        unfinished = (call for at, call in self._calls.items() if at not in self._items)
        return self._calls.get(index) or next((it for it in unfinished if it.id == item["call_id"]), None)

    def _finish_item(self, index: int, item: Json) -> None:
        parts = [it for field in ("summary", "content") for it in item.get(field) or () if type_of(it)]
        if type_of(item) == "function_call":
            call = self._begun_call(index, item) or self.reply.add_call("", as_text(item["name"]))
            call.id, call.arguments = as_text(item["call_id"]), []
            self.reply.add_arguments(call, item.pop("arguments") or "")  # the message keeps them
        elif index not in self._streamed:
            texts = [as_text(part.get("text") or part.get("refusal")) for part in parts]
            if item["type"] == "reasoning":
                self.reply.add_thinking("\n\n".join(texts))
            elif item["type"] == "message":
                self.reply.add_text("".join(texts))
        self._items[index] = item


class ResponsesClient(OpenAIClient):
    reader = ResponsesReader

    def request(self, prompt: Prompt) -> tuple[str, Json]:
        model, thinks = prompt.model, prompt.model.traits.thinking
        return "/responses", present(
            model=model.id,
            stream=model.stream,
            store=False,  # otherwise the provider keeps the user's code for a month
            reasoning=present(effort=prompt.effort, summary="auto") if thinks else None,
            include=["reasoning.encrypted_content"] if thinks else None,
            service_tier=self.provider.tier_to_send,
            temperature=prompt.temperature,
            max_output_tokens=prompt.max_output,
            prompt_cache_key=prompt.cache_key or None,
            instructions=prompt.system,
            # Strict mode would make every optional parameter required.
            tools=[{"type": "function", **function(tool), "strict": False} for tool in prompt.tools] or None,
            input=self.history(prompt),
        )

    def shape(self, turn: Turn, previous: Turn | None) -> Iterator[Json]:
        if isinstance(turn, UserMessage):
            yield {"role": "user", "content": _content(turn.content, turn.images)}
        elif isinstance(turn, AssistantMessage):
            yield from _items(turn, self.native(turn))
        else:
            for result in turn:
                output = _content(result.output, result.images)
                yield {"type": "function_call_output", "call_id": result.call_id, "output": output}


def _content(text: str, images: tuple[Attachment, ...]) -> str | list[Json]:
    parts = [{"type": "input_image", "image_url": data_url(it), "detail": "auto"} for it in images]
    return [*parts, {"type": "input_text", "text": text}] if parts else text


def _items(turn: AssistantMessage, native: list[Json] | None) -> list[Json]:
    calls = (
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": "{}" if arguments_of(call) is None else call.arguments,
        }
        for call in turn.tool_calls
    )
    if native:
        return [item | next(calls) if item["type"] == "function_call" else item for item in native]
    return [*([{"role": "assistant", "content": turn.text}] if turn.text.strip() else []), *calls]
