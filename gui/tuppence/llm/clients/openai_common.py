"""What Chat Completions, Responses and Ollama have in common."""

import re
from decimal import Decimal

from tuppence.core.actions import ToolSpec
from tuppence.core.usage import Price, Usage, exact
from tuppence.llm.clients.base import Client, Json
from tuppence.llm.models import Traits

_MOST_FOR_ONE_CALL = 10_000  # dollars; a gateway that says more means some other unit
_NOT_FOR_CHAT = re.compile(
    "embed|whisper|tts|transcribe|realtime|audio|moderation|dall-e|image|imagine|sora|davinci|babbage|guard"
    "|orpheus"
)


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def read_usage(usage: Json, input_name: str, output_name: str) -> Usage:
    cached = usage.get(f"{input_name}_details") or {}
    output = usage.get(f"{output_name}_details") or {}
    return Usage(
        input=usage.get(input_name) or 0,
        cache_read=cached.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write=cached.get("cache_write_tokens") or 0,
        output=usage.get(output_name) or 0,
        reasoning=output.get("reasoning_tokens") or 0,
    )


def reported_usd(usage: Json) -> Decimal | None:
    usd = _cost_in(usage)
    return exact(usd) if usd is not None and 0 <= usd < _MOST_FOR_ONE_CALL else None


def _cost_in(usage: Json) -> Decimal | None:
    match usage:
        case {"cost_in_usd_ticks": int(ticks)}:
            return Decimal(ticks).scaleb(-10)
        case {"cost": int(usd) | float(usd)}:
            # With the user's own upstream key, `cost` is only OpenRouter's fee.
            details = usage.get("cost_details") if usage.get("is_byok") else None
            return Decimal(str(usd)) + Decimal(str((details or {}).get("upstream_inference_cost") or 0))
    return None


async def list_models(client: Client) -> dict[str, Traits]:
    listing = await client.lookup("/models")
    entries = listing if isinstance(listing, list) else listing["data"] or ()
    return {entry["id"]: _traits(entry) for entry in entries if _chats(entry)}


def _chats(entry: Json) -> bool:
    """Most lists do not say, and mix in models for speech, images and embeddings."""
    if (says := _abilities(entry).get("completion_chat")) is not None:
        return bool(says)
    return "architecture" in entry or not _NOT_FOR_CHAT.search(entry["id"])


def _abilities(entry: Json) -> Json:
    return found if isinstance(found := entry.get("capabilities"), dict) else {}


def _traits(entry: Json) -> Traits:
    """Vendors add fields of their own to the list, which has none of these."""
    abilities = _abilities(entry)
    parameters = entry.get("supported_parameters")
    context_fields = ("context_length", "context_window", "max_context_length", "max_model_len")
    efforts = abilities.get("reasoning_efforts") or entry.get("reasoning_efforts") or ()
    if not efforts and "reasoning" in (parameters or ()):
        efforts = ("low", "medium", "high")
    inputs = (entry.get("architecture") or {}).get("input_modalities") or ()
    return Traits(
        context_length=next((entry[name] for name in context_fields if entry.get(name)), None),
        max_output=(entry.get("top_provider") or entry).get("max_completion_tokens"),
        tools="tools" in parameters if parameters else abilities.get("function_calling") is not False,
        vision="image" in inputs if inputs else bool(abilities["vision"]) if "vision" in abilities else None,
        max_images=entry.get("max_images"),
        thinking=bool(efforts or abilities.get("reasoning")),
        efforts=tuple(efforts),
        temperature=not parameters or "temperature" in parameters,
        listed_price=_listed_price(entry.get("pricing") or {}),
    )


def _listed_price(per_token: Json) -> Price | None:
    names = {
        "input": "prompt",
        "output": "completion",
        "cache_read": "input_cache_read",
        "cache_write": "input_cache_write",
    }
    try:
        return Price(
            **{ours: Decimal(per_token[it]).scaleb(6) for ours, it in names.items() if it in per_token}
        )
    except (TypeError, ValueError, ArithmeticError):  # no price, or -1 for a router that has no fixed one
        return None
