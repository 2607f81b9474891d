"""OpenAI's list of models, with the fields that other vendors add to it."""

import re
from decimal import Decimal

from tuppence.core.usage import Price
from tuppence.llm.clients.base import Client
from tuppence.llm.models.model import Traits
from tuppence.llm.prices.listed_prices import PriceOverride
from tuppence.llm.wire.fields import Json, as_count, as_name, as_names, as_object, as_objects

_NOT_FOR_CHAT = re.compile(
    "embed|whisper|tts|orpheus|transcribe|realtime|audio|moderation|dall-e|image|imagine|sora|davinci|babbage|guard"
)
_CONTEXT_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_RATES = {
    "prompt": "input",
    "completion": "output",
    "input_cache_read": "cache_read",
    "input_cache_write": "cache_write",
    "input_cache_write_1h": "cache_write_long",
    "request": "request",
}


class OpenAIClient(Client):
    async def models(self) -> dict[str, Traits]:
        listing = await self.endpoint.lookup("/models")
        entries = listing if isinstance(listing, list) else listing["data"] or []
        named = [entry for entry in as_objects(entries) if as_name(entry.get("id"))]
        if entries and not named:
            raise LookupError("id")
        return {entry["id"]: _traits(entry) for entry in named if _is_for_chat(entry)}


def _is_for_chat(entry: Json) -> bool:
    """Whether this is a chat model. Most lists do not say, and mix in models for speech, images and embeddings."""
    if isinstance(says := as_object(entry.get("capabilities")).get("completion_chat"), bool):
        return says
    return "architecture" in entry or not _NOT_FOR_CHAT.search(entry["id"])


def _traits(entry: Json) -> Traits:
    abilities, prices = as_object(entry.get("capabilities")), as_object(entry.get("pricing"))
    parameters, efforts = as_names(entry.get("supported_parameters")), _efforts(entry)
    inputs = as_names(as_object(entry.get("architecture")).get("input_modalities"))
    vision = abilities.get("vision")
    limits = as_object(entry.get("top_provider")) or entry
    versions = [it for it in as_names(entry.get("aliases")) if re.search(r"\d$", it)]
    return Traits(
        context_length=next(filter(None, (as_count(entry.get(name)) for name in _CONTEXT_FIELDS)), None),
        max_output=as_count(limits.get("max_completion_tokens")) or None,
        tools="tools" in parameters if parameters else abilities.get("function_calling") is not False,
        vision="image" in inputs if inputs else vision if isinstance(vision, bool) else None,
        max_images=as_count(entry.get("max_images")) or None,
        thinking=bool(efforts or abilities.get("reasoning")),
        efforts=efforts,
        temperature=not parameters or "temperature" in parameters,
        billed_as=tuple(as_names([entry.get("billing_model_name"), *versions])),
        listed_price=_price(prices),
        price_overrides=tuple(map(_override, as_objects(prices.get("overrides")))),
    )


def _efforts(entry: Json) -> tuple[str, ...]:
    """From the lowest to the highest, whatever the list's order."""
    abilities, reasoning = as_object(entry.get("capabilities")), as_object(entry.get("reasoning"))
    places = (
        reasoning.get("supported_efforts"),
        abilities.get("reasoning_effort"),
        abilities.get("reasoning_efforts"),
        entry.get("reasoning_efforts"),
    )
    listed = next(filter(None, map(as_names, places)), [])
    if reasoning.get("supported_efforts", ()) is None:
        listed = list(_EFFORTS)
    elif not listed and "reasoning" in as_names(entry.get("supported_parameters")):
        listed = ["low", "medium", "high"]
    barred = "none" if reasoning.get("mandatory") is True else ""
    return tuple(it for it in dict.fromkeys([*_EFFORTS, *listed]) if it in listed and it != barred)


def _price(listed: Json) -> Price | None:
    rates = _rates(listed)
    return Price(**rates) if rates.keys() >= {"input", "output"} else None


def _override(listed: Json) -> PriceOverride:
    return PriceOverride(
        _rates(listed),
        as_count(listed.get("min_prompt_tokens")) or None,
        tuple(map(str.lower, as_names(listed.get("utc_days")))),
        as_count(listed.get("utc_start")),
        as_count(listed.get("utc_end")),
    )


def _rates(listed: Json) -> dict[str, Decimal]:
    rates = {}
    for theirs, ours in _RATES.items():
        try:
            rate = Decimal(str(listed[theirs])).scaleb(0 if ours == "request" else 6)
        except (KeyError, ArithmeticError):
            continue
        if Price.allows(rate):  # a router, which has no fixed price, says -1
            rates[ours] = rate
    return rates
