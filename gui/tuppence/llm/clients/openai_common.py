"""What Chat Completions, Responses and Ollama have in common."""

from decimal import Decimal

from tuppence.core.actions import ToolSpec
from tuppence.core.usage import Usage, exact
from tuppence.llm.wire.fields import Json, as_count, as_object

_MOST_FOR_ONE_CALL = 10_000  # dollars; a gateway that says more means some other unit


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def read_usage(usage: Json, input_name: str, output_name: str) -> Usage:
    cached = as_object(usage.get(f"{input_name}_details"))
    output = as_object(usage.get(f"{output_name}_details"))
    return Usage(
        input=as_count(usage.get(input_name)),
        cache_read=as_count(cached.get("cached_tokens")) or as_count(usage.get("prompt_cache_hit_tokens")),
        cache_write=as_count(cached.get("cache_write_tokens")),
        output=as_count(usage.get(output_name)),
        reasoning=as_count(output.get("reasoning_tokens")),
    )


def reported_usd(usage: Json) -> Decimal | None:
    if (usd := _dollars(usage.get("cost_in_usd_ticks"), -10)) is not None:
        return usd
    usd = _dollars(usage.get("cost"))
    if usd is None or not usage.get("is_byok"):
        return usd
    # With the user's own upstream key, `cost` is only OpenRouter's fee.
    upstream = _dollars(as_object(usage.get("cost_details")).get("upstream_inference_cost"))
    return usd + upstream if upstream else None


def _dollars(value: object, exponent: int = 0) -> Decimal | None:
    if type(value) not in (int, float):
        return None
    usd = Decimal(str(value)).scaleb(exponent)
    return exact(usd) if usd.is_finite() and 0 <= usd < _MOST_FOR_ONE_CALL else None
