"""Why a model call failed, in words that say what to do."""

import re
import time
from collections.abc import Collection, Mapping
from enum import Enum
from typing import Any

from tuppence.core.errors import Remedy, TuppenceError
from tuppence.core.text import shortened, well_formed
from tuppence.llm.models.destination import public_address
from tuppence.llm.models.providers import Protocol, Provider

_RETRY, _SETTINGS, _MODEL = Remedy.RETRY, Remedy.OPEN_SETTINGS, Remedy.CHOOSE_MODEL


class Failure(Enum):
    """What happened, what to do about it, and the buttons that help."""

    BAD_KEY = ("{name} rejected the key", "Test or replace it in Settings.", _SETTINGS, _RETRY)
    NO_CREDIT = (
        "{name} says that the credit or quota is used up",
        "Add credit there, or choose another model.",
        Remedy.OPEN_BILLING,
        _MODEL,
        _RETRY,
    )
    NOT_FOUND = (
        "{name} does not know this model",
        "Choose another, or check the address ({url}) in Settings.",
        _MODEL,
        _SETTINGS,
    )
    WRONG_ADDRESS = (
        "{url} does not serve this protocol",
        "Check the address in Settings; many end in /v1.",
        _SETTINGS,
        _RETRY,
    )
    FORBIDDEN = (
        "{name} denied access",
        "Check the key and its rights in Settings, or choose another model.",
        _SETTINGS,
        _MODEL,
        _RETRY,
    )
    HEADER = (
        "{name} needs one of its headers to be set or corrected in Settings",
        "See Settings › Providers › Headers, or `headers` under [providers.{id}] in config.toml.",
        _SETTINGS,
        _RETRY,
    )
    DECLINED = (
        "{name} declined to answer, under its safety policy",
        "Put it another way, or choose another model.",
        _MODEL,
        Remedy.NEW_CHAT,
    )
    PAST_ALLOWANCE = (
        "The prompt alone is too big for the tokens a minute that {name} allows this key",
        "Waiting does not help. Start a new chat, choose another model, or raise your limit there.",
        Remedy.NEW_CHAT,
        _MODEL,
        Remedy.OPEN_BILLING,
    )
    NOT_DOWNLOADED = (
        "{name} does not have this model",
        "Download it, or choose another.",
        Remedy.DOWNLOAD_MODEL,
        _MODEL,
        _RETRY,
    )
    OUT_OF_MEMORY = (
        "There is not enough memory for this model with this context",
        "Use a smaller context or a smaller model.",
        Remedy.HALVE_THE_CONTEXT,
        _MODEL,
    )
    STALE_REASONING = (
        "{name} refused the chat's earlier reasoning",
        "Retry, or start a new chat.",
        _RETRY,
        Remedy.NEW_CHAT,
    )
    OVERFLOW = (
        "This chat is longer than the model's context",
        "Start a new chat, or choose a model or setting with a larger context.",
        Remedy.NEW_CHAT,
        _MODEL,
        _SETTINGS,
    )
    BAD_IMAGE = (
        "{name} refused an image",
        "Drop this chat's images to go on without them, or choose another model.",
        Remedy.DROP_THE_IMAGES,
        _MODEL,
    )
    NO_VISION = (
        "This model cannot see images",
        "Choose one with vision, or drop this chat's images to go on without them.",
        _MODEL,
        Remedy.DROP_THE_IMAGES,
    )
    RATE_LIMITED = ("{name} is limiting requests", "Wait, then retry.", _RETRY, _MODEL)
    SERVER_FAULT = ("{name} had a fault", "Retry, or choose another model.", _RETRY, _MODEL)
    REJECTED = ("{name} refused the request", "Retry, or choose another model.", _RETRY, _MODEL)
    UNREACHABLE = (
        "Could not reach {name} at {url}",
        "Check that the server is running, your network and any proxy, or change the address in Settings.",
        _RETRY,
        _SETTINGS,
    )
    UNTRUSTED = (
        "The certificate of {url} is not trusted",
        "If a company proxy inspects traffic, add its certificate to the system's.",
        _RETRY,
        _SETTINGS,
    )
    WEB_PAGE = (
        "{url} answered with a web page, not as a model server",
        "A proxy or sign-in page may be in the way. Sign in to the network, or check the address in Settings.",
        _RETRY,
        _SETTINGS,
    )
    UNREADABLE = (
        "The answer from {url} could not be read",
        "Check the address and protocol in Settings.",
        _SETTINGS,
        _RETRY,
    )
    EXCESSIVE = (
        "The answer from {url} is past what Tuppence takes",
        "Retry, choose another model, or check the address in Settings.",
        _RETRY,
        _MODEL,
        _SETTINGS,
    )
    CUT = ("The connection to {name} broke before the answer was complete", "Retry to go on.", _RETRY)
    STALLED = ("The stream from {name} stalled", "Retry, or choose another model.", _RETRY, _MODEL)

    def __init__(self, headline: str, advice: str, *remedies: Remedy) -> None:
        self.headline, self.advice, self.remedies = headline, advice, remedies


_TRANSIENT = {Failure.RATE_LIMITED, Failure.SERVER_FAULT, Failure.UNREACHABLE, Failure.CUT}
_FINAL = {Failure.NO_CREDIT, Failure.DECLINED, Failure.PAST_ALLOWANCE}  # even if the server says to retry
_ABOUT_THE_REQUEST = {Failure.REJECTED, Failure.BAD_KEY, Failure.FORBIDDEN, Failure.NOT_FOUND}

# The status alone misleads: spent credit can be a 429, a bad key a 400, a missing server flag a 500.
_PHRASES = {
    Failure.DECLINED: r"'code': '(\w+_policy|\w+_policy_violation|content_filter)'",
    Failure.NO_CREDIT: "credit balance is too low|API usage limits|billing_error|spend_limit|insufficient_quota"
    "|credit_balance_exhausted|billing_hard_limit|usage_limit_exceeded|quotaId[^,]*PerDay|insufficient balance",
    Failure.PAST_ALLOWANCE: "request too large.{0,300}per minute",
    Failure.OVERFLOW: "prompt is too long|context_length_exceeded|input token count.*exceeds"
    "|maximum context length|reduce the length of the messages|maximum prompt length|exceed_context_size"
    "|greater than the context length|exceeded max context length|exceeds the context",
    Failure.BAD_KEY: "api.key not valid|api_key_invalid|incorrect api key|invalid.api.key|api key expired",
    Failure.NOT_FOUND: "model_not_found|invalid.model|not a valid model|model not (found|exist)",
    Failure.STALE_REASONING: "bound to a different conversation|invalid .?signature|invalid_encrypted_content"
    "|(corrupted|invalid) thought signature|type .{1,3}reasoning.{1,3} was provided without",
    Failure.OUT_OF_MEMORY: "requires more (system )?memory|out of memory|unable to allocate|failed to allocate",
    Failure.REJECTED: "requires --jinja|support tool use|data_residency_mismatch",
    Failure.WRONG_ADDRESS: "unexpected endpoint|404 page not found",
    Failure.RATE_LIMITED: "rate.limit",
    Failure.SERVER_FAULT: "overloaded|tool_use_failed",
}
_BLIND = (
    "(not|n't) support (image|vision|multi.?modal)"
    "|(image (input|content)|images|vision)s? (modality )?(is |are )?not (supp|enabled)"
    "|not have the .vision. capability"
    "|only supported by certain models|that support image|not a multi.?modal|unknown variant .image_url"
    "|content must be a string|missing data required for image"
)
_ALLOWANCE = re.compile(r"(input |output )?tokens per min.{0,40}Limit (\d{1,9}), Requested (\d{1,9})", re.I)
_MOST_IMAGES = re.compile(
    r"images exceeds the maximum allowed of (\d{1,6})|(?:at most|up to) (\d{1,6}) image|\d images > (\d{1,6})",
    re.I,
)
_HEADER_NAME = re.compile(r"\b[a-z][a-z0-9]*(?:-[a-z0-9]+)+", re.I)
_OWN_HEADERS = {"authorization", "x-api-key", "x-goog-api-key", "anthropic-version", "content-type"}
OUTPUT_LIMIT = "the output limit"  # refused as too high, under whichever name
_UNSUPPORTED = (
    "support|requires --enable|not (permitted|allowed)|unrecognized|unknown|forbidden|deprecated|verified"
)
_OPTIONAL_FIELDS = {
    "temperature": "temperature",
    "stream_options": "stream_options",
    "max_tokens": "max_completion_tokens",  # its newer name is used instead
    "reasoning_effort": "effort",
    "output_config": "effort|output_config",
    "reasoning": "reasoning",
    "include": "encrypted",
    "thinking": "thinking",
    "think": "think",
    "cache_control": "cache_control",
    "service_tier": "service.tier",
    "prompt_cache_key": "prompt_cache_key",
    "tools": "support (tool|function call)|(tool|function) calling.? is not supported|enable-auto-tool",
}
_STATUSES = {
    401: Failure.BAD_KEY,
    402: Failure.NO_CREDIT,
    403: Failure.FORBIDDEN,
    404: Failure.NOT_FOUND,
    407: Failure.WEB_PAGE,
    408: Failure.SERVER_FAULT,
    409: Failure.SERVER_FAULT,
    413: Failure.OVERFLOW,
    429: Failure.RATE_LIMITED,
}


class ModelError(TuppenceError):
    def __init__(self, failure: Failure, provider: Provider, detail: str = "") -> None:
        names = {"name": provider.name, "id": provider.id, "url": public_address(provider.base_url)}
        self.failure, self.provider = failure, provider
        self.detail = shortened(well_formed(detail), 3000 if failure is Failure.DECLINED else 600)
        self.headline = failure.headline.format_map(names)
        self.is_transient = failure in _TRANSIENT
        self.retry_after: float | None = None
        self.refused_field: str | None = None
        # What the server would take, where it says so:
        self.fitting_output: int | None = None
        self.most_images: int | None = None
        self.happened = (f"{self.headline}: {self.detail}" if self.detail else self.headline).rstrip(
            "."
        ) + "."
        remedies = [r for r in failure.remedies if r is not Remedy.OPEN_BILLING or provider.billing_page]
        super().__init__(f"{self.happened} {failure.advice.format_map(names)}", *remedies)


def provider_error(
    provider: Provider,
    body: Any,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
    users_headers: Collection[str] = (),
) -> ModelError:
    """Read an error body, JSON or plain text. One that came mid-stream has no status of its own."""
    text, headers = str(body)[:20_000], headers or {}
    if status is None:
        code = re.search(r"'(?:status_)?code': ([45]\d\d)\b", text)
        status = int(code[1]) if code else 400 if "invalid_" in text else 500
    by_status = _STATUSES.get(status, Failure.SERVER_FAULT if status >= 500 else Failure.REJECTED)
    failure = next((kind for kind, phrase in _PHRASES.items() if re.search(phrase, text, re.I)), by_status)
    if provider.protocol is Protocol.OLLAMA:
        failure = Failure.NOT_DOWNLOADED if failure is Failure.NOT_FOUND and "model" in text else failure
    elif failure is Failure.OUT_OF_MEMORY:  # only Ollama takes its context from the request
        failure = by_status
    wait, detail = _retry_after(headers, text), _message_in(body) or f"HTTP {status}"
    if failure in _ABOUT_THE_REQUEST and _names_a_header(detail[:2000], users_headers):
        failure = Failure.HEADER
    elif failure is Failure.DECLINED:
        detail = f"{detail} {_explanation_in(body)}"
    if wait and wait > 120:
        detail = f"{detail[:400].rstrip('.')}. It asks for a wait of {round(min(wait, 1e9) / 60):,} minutes"
    error = ModelError(failure, provider, detail)
    if should_retry := headers.get("x-should-retry"):
        error.is_transient = should_retry == "true" and failure not in _FINAL
    error.retry_after = wait
    return error


def blaming_images(error: ModelError) -> ModelError:
    """The error of a request that held images, which would otherwise fail every later request too."""
    if most := _MOST_IMAGES.search(error.detail):
        error = ModelError(Failure.BAD_IMAGE, error.provider, error.detail)
        error.most_images = int(most[most.lastindex or 0])
        return error
    if error.failure in (Failure.REJECTED, Failure.SERVER_FAULT, Failure.NOT_FOUND):
        if re.search(_BLIND, error.detail, re.I):
            return ModelError(Failure.NO_VISION, error.provider, error.detail)
        if "image" in error.detail.lower():
            return ModelError(Failure.BAD_IMAGE, error.provider, error.detail)
    if error.failure in (Failure.REJECTED, Failure.OVERFLOW):
        error.remedies += (Remedy.DROP_THE_IMAGES,)
    return error


def refused_field(error: ModelError, request: Mapping[str, Any]) -> str | None:
    """The optional field of `request` that the error says is not supported, if any."""
    if error.failure in (Failure.REJECTED, Failure.OVERFLOW, Failure.NO_CREDIT) and _asks_for_less(
        error.detail
    ):
        return OUTPUT_LIMIT
    if error.failure is not Failure.REJECTED or not re.search(_UNSUPPORTED, error.detail, re.I):
        return None
    named = (field for field, name in _OPTIONAL_FIELDS.items() if re.search(name, error.detail, re.I))
    return next((field for field in named if field in request), None)


def fitting_output(error: ModelError, asked: int) -> int | None:
    """The output limit that a request would have passed with, where it counts towards the tokens a minute."""
    counts = _ALLOWANCE.search(error.detail) if error.failure is Failure.PAST_ALLOWANCE else None
    if not counts or (counts[1] or "").lower() == "input ":
        return None
    return asked - max(1, int(counts[3]) - int(counts[2]))


def _names_a_header(detail: str, users_headers: Collection[str]) -> bool:
    """Other than those that Tuppence itself sets, whose errors are about the key."""
    if re.search("anthropic-workspace-id|scoped to a workspace", detail, re.I):
        return True
    named = {name.lower() for name in _HEADER_NAME.findall(detail)}
    if not named.isdisjoint(users_headers):
        return True
    return any(
        name.lower() in users_headers or (name.lower() in named and name.lower() not in _OWN_HEADERS)
        for pattern in (r"([\w-]{1,64})\W{1,3}(?:request |http )?header", r"headers?\W{1,4}([\w-]+)")
        for name in re.findall(pattern, detail, re.I)
    )


def _explanation_in(body: Any) -> str:
    match body:
        case {"misalignment": {"detailed_explanation": str(explanation)}}:
            return explanation
        case {"error": inner}:
            return _explanation_in(inner)
    return ""


def _asks_for_less(detail: str) -> bool:
    names_limit = re.search(
        r"max_?(completion_|output_?|new_)?tokens|[1-9]\d* in the (completion|output)", detail, re.I
    )
    return bool(names_limit) and not re.search("(un|not )supported(?! range)", detail, re.I)


def _message_in(body: Any) -> str:
    match body:
        case {"message": message, "metadata": {"raw": upstream}}:
            return f"{message}: {upstream}"
        case {"loc": [*_, field], "msg": message}:
            return f"{field}: {message}"
        case {"error": inner} | {"message": inner} | {"detail": inner} | [inner, *_] if inner:
            return _message_in(inner)
    return str(body or "")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        if when := headers.get("retry-after"):
            return float(when) if when[0].isdigit() else parsedate_to_datetime(when).timestamp() - time.time()
    except ValueError:
        return None
    in_body = re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", body)
    return float(in_body[1]) if in_body else None
