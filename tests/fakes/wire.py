"""A scripted answer, as each protocol would put it on the wire."""

import json
import threading
from dataclasses import dataclass, field
from itertools import count

_ids = count(1)


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string is sent as it is
    id: str = field(default_factory=lambda: f"call_{next(_ids)}")

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def call(name, **arguments):
    return Call(name, arguments)


@dataclass
class Answer:
    text: str | list[str] = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str = ""
    usage: tuple[int, int] | None = (100, 10)
    extra_usage: dict = field(default_factory=dict)
    length: bool = False  # it ends at the output limit
    model: str = ""  # the one that answers, if not the one asked
    cut_after: int | None = None  # events, after which the connection drops
    hold_after: int | None = None  # events, after which only keep-alives come until `release` is set
    release: threading.Event = field(default_factory=threading.Event)
    interval: float = 0

    @property
    def pieces(self):
        return [self.text] if isinstance(self.text, str) else self.text


@dataclass
class Raw:
    body: bytes | str | dict | list  # a list is sent piece by piece
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


def sse(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()


class Chat:
    content_type, keep_alive = "text/event-stream", b": ping\n\n"

    def whole(self, answer):
        message = {
            "role": "assistant",
            "content": "".join(answer.pieces),
            "reasoning_content": answer.thinking,
        }
        message["tool_calls"] = [self._call(it, it.json) for it in answer.calls]
        choice = {"message": message, "finish_reason": self._finish(answer)}
        return {"model": answer.model, "choices": [choice], "usage": self._usage(answer)}

    def events(self, answer):
        deltas = [{"reasoning_content": answer.thinking}] if answer.thinking else []
        deltas += [{"content": piece} for piece in answer.pieces if piece]
        for index, it in enumerate(answer.calls):
            deltas.append({"tool_calls": [self._call(it, it.json[:5]) | {"index": index}]})
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": it.json[5:]}}]})
        for delta in deltas:
            yield sse({"model": answer.model, "choices": [{"delta": delta}]})
        yield sse({"choices": [{"delta": {}, "finish_reason": self._finish(answer)}]})
        yield sse({"choices": [], "usage": self._usage(answer)})
        yield sse("[DONE]")

    def pairing(self, body):
        for message in body["messages"]:
            if message["role"] == "tool":
                yield "result", message["tool_call_id"]
            else:
                yield "turn", [it["id"] for it in message.get("tool_calls", ())]

    def _call(self, it, arguments):
        return {"id": it.id, "type": "function", "function": {"name": it.name, "arguments": arguments}}

    def _finish(self, answer):
        return "length" if answer.length else "tool_calls" if answer.calls else "stop"

    def _usage(self, answer):
        names = ("prompt_tokens", "completion_tokens")
        return answer.usage and dict(zip(names, answer.usage, strict=True)) | answer.extra_usage


class Ollama:
    content_type, keep_alive = "application/x-ndjson", b"\n"
    pairing = Chat.pairing

    def whole(self, answer):
        message = {"content": "".join(answer.pieces), "thinking": answer.thinking}
        return self._end(answer) | {"message": message | {"tool_calls": self._calls(answer)}}

    def events(self, answer):
        messages = [{"thinking": answer.thinking}] if answer.thinking else []
        messages += [{"content": piece} for piece in answer.pieces if piece]
        messages += [{"tool_calls": [it]} for it in self._calls(answer)]
        for event in [*({"message": message, "done": False} for message in messages), self._end(answer)]:
            yield json.dumps(event).encode() + b"\n"

    def _calls(self, answer):
        return [{"function": {"name": it.name, "arguments": it.arguments}} for it in answer.calls]

    def _end(self, answer):
        counts = dict(zip(("prompt_eval_count", "eval_count"), answer.usage or (), strict=False))
        return {"done": True, "done_reason": "length" if answer.length else "stop", **counts}


PATHS = {"/chat/completions": Chat(), "/api/chat": Ollama()}
