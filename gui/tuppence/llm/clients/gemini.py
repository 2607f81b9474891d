"""Google's generateContent API."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from tuppence.core.messages import AssistantMessage, Finish, ToolResult, ToolStatus, UserMessage
from tuppence.core.usage import Usage
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.history import Turn
from tuppence.llm.calls.images import images_message
from tuppence.llm.calls.prompt import Prompt, arguments_of
from tuppence.llm.calls.reply import Reply
from tuppence.llm.clients.base import Client
from tuppence.llm.clients.reader import Reader
from tuppence.llm.models.model import THINKING_BUDGETS, Traits
from tuppence.llm.models.providers import Provider
from tuppence.llm.wire.fields import (
    Json,
    as_count,
    as_name,
    as_names,
    as_object,
    as_objects,
    as_text,
    present,
)

# Google's stand-in for the signature of a call that another model made.
_NO_SIGNATURE = "skip_thought_signature_validator"
_FINISHES = {"STOP": Finish.COMPLETE, "MAX_TOKENS": Finish.LENGTH, "CONTINUATION": Finish.LENGTH}
_FAULT = re.compile("MALFORMED_(FUNCTION_CALL|RESPONSE)|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|OTHER")
_NOT_FOR_CHAT = re.compile("image|tts|audio|banana")


class GeminiReader(Reader):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._parts: list[Json] = []
        reply.native = self._parts

    def event(self, data: Json) -> bool:
        reply = self.reply
        reply.answered_by = as_name(data.get("modelVersion")) or reply.answered_by
        if counts := as_object(data.get("usageMetadata")):
            reply.service_tier = as_name(counts.get("serviceTier")) or reply.service_tier
            reply.count(_usage(counts))
        if as_object(data.get("promptFeedback")).get("blockReason"):
            reply.finish = Finish.REFUSED
        for candidate in (data.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._part(part)
            if reason := as_name(candidate.get("finishReason")):
                self._finish(reason)
        return True

    def whole(self, data: Json) -> None:
        self.event(data)
        if self.reply.finish is None:
            raise LookupError("finishReason")

    def _part(self, part: Json) -> None:
        if call := part.get("functionCall"):
            added = self.reply.add_call(as_text(call.get("id")), as_text(call["name"]))
            self.reply.add_arguments(added, call.get("args") or {})
        else:
            add = self.reply.add_thinking if part.get("thought") else self.reply.add_text
            add(as_text(part.get("text")))
        last = self._parts[-1] if self._parts else {}
        if "thoughtSignature" in part or "text" not in part:
            self._parts.append(part)  # a signature goes back on the very part that carried it
        elif last.keys() == part.keys():
            last["text"] += part["text"]
        elif part["text"]:
            self._parts.append(part)

    def _finish(self, reason: str) -> None:
        self.reply.finish = _FINISHES.get(reason, Finish.REFUSED)
        if (is_fault := _FAULT.fullmatch(reason)) or reason == "MISSING_THOUGHT_SIGNATURE":
            failure = Failure.SERVER_FAULT if is_fault else Failure.STALE_REASONING
            raise ModelError(failure, self.reply.model.provider, f"the answer ended with {reason}")


def _usage(counts: Json) -> Usage:
    prompt, for_tools, cached, answer, thoughts = (
        as_count(counts.get(f"{name}TokenCount"))
        for name in ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
    )
    return Usage(input=prompt + for_tools, cache_read=cached, output=answer + thoughts, reasoning=thoughts)


class GeminiClient(Client):
    reader = GeminiReader

    @staticmethod
    def key_headers(provider: Provider) -> tuple[str, ...]:
        return ("x-goog-api-key",)

    def request(self, prompt: Prompt) -> tuple[str, Json]:
        model = prompt.model
        method = "streamGenerateContent?alt=sse" if model.stream else "generateContent"
        functions = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in prompt.tools
        ]
        return f"/v1beta/models/{quote(model.id.removeprefix('models/'), safe='')}:{method}", present(
            generationConfig=present(
                temperature=prompt.temperature,
                maxOutputTokens=prompt.max_output,
                thinkingConfig=_thinking(prompt),
            ),
            systemInstruction={"parts": [{"text": prompt.system}]},
            tools=[{"functionDeclarations": functions}] if functions else None,
            contents=self.history(prompt),
        )

    def shape(self, turn: Turn, previous: Turn | None) -> Iterator[Json]:
        if isinstance(turn, UserMessage):
            images = ({"inlineData": {"mimeType": it.media_type, "data": it.image}} for it in turn.images)
            yield {"role": "user", "parts": [*images, {"text": turn.content}]}
        elif isinstance(turn, AssistantMessage):
            yield {"role": "model", "parts": self.native(turn) or _parts(turn)}
        else:
            assert isinstance(previous, AssistantMessage)
            parts = self.native(previous) or _parts(previous)
            calls = [part["functionCall"] for part in parts if "functionCall" in part]
            yield {"role": "user", "parts": list(map(_response, calls, turn))}
            if message := images_message(turn):
                yield from self.shape(message, turn)

    async def models(self) -> dict[str, Traits]:
        return {
            entry["name"].removeprefix("models/"): Traits(
                context_length=as_count(entry.get("inputTokenLimit")) or None,
                max_output=as_count(entry.get("outputTokenLimit")) or None,
                thinking=bool(entry.get("thinking")),
            )
            async for page in self.endpoint.pages("/v1beta/models?pageSize=1000", _next_page)
            for entry in as_objects(page.get("models"))
            if as_name(entry.get("name"))
            and "generateContent"
            in (as_names(entry.get("supportedGenerationMethods")) or ["generateContent"])
            and not _NOT_FOR_CHAT.search(entry["name"])
        }


def _next_page(page: Json) -> str:
    return f"pageToken={quote(page['nextPageToken'], safe='')}" if page.get("nextPageToken") else ""


def _thinking(prompt: Prompt) -> Json | None:
    traits, effort = prompt.model.traits, prompt.effort
    if not traits.thinking:
        return None
    if effort and traits.thinking_budget:
        return {"includeThoughts": True, "thinkingBudget": THINKING_BUDGETS[effort]}
    return present(includeThoughts=True, thinkingLevel=effort.upper() if effort else None)


def _response(call: Json, result: ToolResult) -> Json:
    response = {"output" if result.status is ToolStatus.DONE else "error": result.output}
    # Only newer models give their calls ids.
    return {"functionResponse": present(id=call.get("id"), name=call["name"], response=response)}


def _parts(turn: AssistantMessage) -> list[Json]:
    calls: list[Json] = [
        {"functionCall": {"name": it.name, "args": arguments_of(it) or {}}} for it in turn.tool_calls
    ]
    if calls:
        calls[0]["thoughtSignature"] = _NO_SIGNATURE
    return [*([{"text": turn.text}] if turn.text.strip() else []), *calls]
