"""Chat Completions, in all its dialects."""

import hashlib
from collections.abc import Iterator

from tuppence.core.messages import AssistantMessage, Finish, UserMessage
from tuppence.core.usage import Usage
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.images import data_url, images_message
from tuppence.llm.calls.prompt import Prompt, arguments_of
from tuppence.llm.calls.reply import PartialCall, Reply
from tuppence.llm.clients.openai_common import function, read_usage, reported_usd
from tuppence.llm.clients.openai_models import OpenAIClient
from tuppence.llm.clients.reader import Reader
from tuppence.llm.wire.fields import Json, as_name, as_object, as_objects, as_text, present

_FINISHES = {"length": Finish.LENGTH, "model_length": Finish.LENGTH, "content_filter": Finish.REFUSED}


class ChatReader(Reader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._dialect = reply.model.provider.dialect
        self._calls: dict[int | None, PartialCall] = {}
        self._refused = False
        self._native: Json = {}
        reply.native = self._native

    def event(self, data: Json) -> bool:
        reply = self.reply
        if (model := data.get("model")) != reply.answered_by:
            reply.answered_by = as_name(model) or reply.answered_by
        if (tier := data.get("service_tier")) != reply.service_tier:
            reply.service_tier = as_name(tier) or reply.service_tier
        if usage := data.get("usage") and as_object(data["usage"]):
            self._usage(usage)
        if not (choices := data.get("choices")):
            return bool(usage)
        choice = choices[0]
        delta = choice.get("delta") or choice.get("message") or {}
        if (content := delta.get("content")) and isinstance(content, str):
            reply.add_text(content)
            if len(delta) == 1 and not choice.get("finish_reason"):
                return True  # the usual event, worth a short cut
        elif content:
            self._chunks(as_objects(content))
        heard = self._reasoning(delta)
        if refusal := as_text(delta.get("refusal")):
            self._refused = True
            reply.add_text(refusal)
        for fragment in delta.get("tool_calls") or ():
            self._call(fragment)
            heard = True
        if reason := as_name(choice.get("finish_reason")):
            if reason in ("error", "insufficient_system_resource") and not data.get("error"):
                detail = f"the answer ended with {reason}"
                raise ModelError(Failure.SERVER_FAULT, reply.model.provider, detail)
            reply.finish = Finish.REFUSED if self._refused else _FINISHES.get(reason, Finish.COMPLETE)
        return heard or bool(content or refusal or reason)

    def whole(self, data: Json) -> None:
        for index, call in enumerate(data["choices"][0]["message"].get("tool_calls") or ()):
            call["index"] = index
        self.event(data)

    def _usage(self, reported: Json) -> None:
        usage = read_usage(reported, "prompt_tokens", "completion_tokens")
        if self._dialect.reasoning_outside_output:
            usage += Usage(output=usage.reasoning)
        self.reply.count(usage)
        self.reply.reported_usd = reported_usd(reported)
        self.reply.service_tier = as_name(reported.get("service_tier")) or self.reply.service_tier

    def _chunks(self, chunks: list[Json]) -> None:
        for chunk in chunks:
            if chunk.get("type") == "thinking":
                for part in chunk.get("thinking") or ():
                    self.reply.add_thinking(as_text(part.get("text")))
                self._native.setdefault("content", {}).update(present(signature=chunk.get("signature")))
            else:
                self.reply.add_text(as_text(chunk.get("text")))

    def _reasoning(self, delta: Json) -> bool:
        field = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if thinking := as_text(delta.get(field)):
            self.reply.add_thinking(thinking)
            self._native[field] = True  # the text itself is in the message
        for fragment in as_objects(delta.get("reasoning_details")):
            self._detail(fragment, self._native.setdefault("reasoning_details", []))
        return bool(thinking or delta.get("reasoning_details"))

    @staticmethod
    def _detail(fragment: Json, details: list[Json]) -> None:
        """Text comes in pieces and its signature last; together they are one detail."""
        last = details[-1] if details else {}
        continues = all(fragment.get(key) == last.get(key) for key in ("type", "index"))
        if not details or not continues or "data" in fragment or last.get("signature"):
            details.append(fragment)
            return
        for key, value in fragment.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _call(self, fragment: Json) -> None:
        named, id, index = fragment.get("function") or {}, as_text(fragment.get("id")), fragment.get("index")
        call = self._calls.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (named.get("name") and call.name and (id != call.id if id else index is None)):
            call = self._calls[index] = self.reply.add_call(id, "")
        call.id = call.id or id
        call.name = call.name or as_text(named.get("name"))
        self.reply.add_arguments(call, named.get("arguments") or "")
        if signature := fragment.get("extra_content"):
            self._native.setdefault("extra_content", {})[call.id] = signature


class ChatClient(OpenAIClient):
    reader = ChatReader

    def request(self, prompt: Prompt) -> tuple[str, Json]:
        dialect, model = self.provider.dialect, prompt.model
        effort = prompt.effort
        limit_field = "max_completion_tokens" if "max_tokens" in prompt.omitted else dialect.output_limit
        return "/chat/completions", present(
            model=model.id,
            **{limit_field: prompt.max_output},
            stream=model.stream,
            stream_options={"include_usage": True} if model.stream and dialect.ask_for_usage else None,
            service_tier=self.provider.tier_to_send,
            temperature=prompt.temperature,
            reasoning={"effort": effort} if effort and dialect.nested_effort else None,
            reasoning_effort=None if dialect.nested_effort else effort,
            prompt_cache_key=prompt.cache_key if prompt.cache_key and dialect.cache_key else None,
            cache_control={"type": "ephemeral"} if model.id.startswith(dialect.cache_marked_models) else None,
            tools=[{"type": "function", "function": function(tool)} for tool in prompt.tools] or None,
            tool_choice="required" if prompt.must_call else None,
            messages=self.history(prompt, {"role": "system", "content": prompt.system}),
        )

    async def check_key(self) -> bool:
        path = self.provider.dialect.key_check
        answer = as_object(path and await self.endpoint.lookup(path))
        return as_object(answer.get("data")).get("is_free_tier") is True

    def shape(self, turn: Turn, previous: Turn | None) -> Iterator[Json]:
        needs_assistant = self.provider.dialect.assistant_after_tools
        if isinstance(turn, UserMessage):
            if needs_assistant and isinstance(previous, list) and not images_message(previous):
                yield {"role": "assistant", "content": "(interrupted)"}
            yield _user(turn)
        elif isinstance(turn, list):
            for it in turn:
                yield {"role": "tool", "tool_call_id": self._call_id(it.call_id), "content": it.output}
            if message := images_message(turn):
                if needs_assistant:
                    yield {"role": "assistant", "content": "(looking at the images)"}
                yield _user(message)
        else:
            yield self._assistant(turn, self.native(turn) or {})

    def _assistant(self, turn: AssistantMessage, native: Json) -> Json:
        dialect = self.provider.dialect
        message: Json = {"role": "assistant", "content": turn.text, **dialect.always_on_assistant}
        for field in (field for field in dialect.echo if field in native):
            if field == "content":
                thinking = {"type": "thinking", "thinking": [{"type": "text", "text": turn.thinking}]}
                text = [{"type": "text", "text": turn.text}] if turn.text else []
                message[field] = [thinking | native[field], *text]
            else:
                message[field] = turn.thinking if native[field] is True else native[field]
        if turn.tool_calls:
            message["tool_calls"] = [
                present(
                    id=self._call_id(call.id),
                    type="function",
                    # Servers parse past arguments, and would refuse the whole chat over one bad call.
                    function={"name": call.name, "arguments": call.arguments if arguments_of(call) else "{}"},
                    extra_content=native.get("extra_content", {}).get(call.id),
                )
                for call in turn.tool_calls
            ]
        return message

    def _call_id(self, id: str) -> str:
        fits = not self.provider.dialect.nine_character_ids or (len(id) == 9 and id.isalnum())
        return id if fits else hashlib.sha256(id.encode()).hexdigest()[:9]


def _user(turn: UserMessage) -> Json:
    parts = [{"type": "image_url", "image_url": {"url": data_url(it)}} for it in turn.images]
    content = [*parts, {"type": "text", "text": turn.content}] if parts else turn.content
    return {"role": "user", "content": content}
