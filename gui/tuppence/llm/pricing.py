"""What a call costs: the provider's word, then the user's price, then the price table."""

import threading
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from tuppence.core.usage import Cost, CostBasis, Price, Usage
from tuppence.llm.models import Model
from tuppence.llm.reply import Reply

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Code runs at 3 to 4 bytes a token, so this errs high.
_BYTES_PER_TOKEN = 2.5
_TABLE_VENDORS = {"xai": "x-ai"}
_TABLE_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_long": "cache_write_1h_mtok",
    "reasoning": "output_reasoning_mtok",
    "request": "requests_kcount",
}

table_loaded = threading.Event()


def load_table() -> None:
    """Takes a tenth of a second, so call it from a thread."""
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()
    table_loaded.set()


def needs_table(model: Model) -> bool:
    return not (model.is_local or model.price)


def estimate_tokens(size: int) -> int:
    return int(size / _BYTES_PER_TOKEN) + 1


def price_for(
    model: Model, when: float, prompt_tokens: int = 0, answered_by: str = "", service_tier: str | None = None
) -> Price | None:
    """The rates for a prompt of that size at that time. None when nobody knows them."""
    if not needs_table(model):
        return model.price
    listed = model.traits.listed_price if answered_by in ("", model.id) else None
    entry = table_entry(model, answered_by) or table_entry(model)
    return listed or (entry and _rates(entry, when, prompt_tokens, service_tier)) or model.traits.listed_price


def cost_of(reply: Reply, when: float) -> tuple[Cost | None, Price | None]:
    if not reply.bytes_sent:
        return None, None
    if reply.model.is_local:
        return Cost(Decimal(0), CostBasis.LOCAL), None
    usage, basis = reply.usage, CostBasis.PRICED
    if usage is None or not (reply.finish or reply.ended):  # counts that came early are not final
        known = usage or Usage(input=estimate_tokens(reply.bytes_sent))
        usage, basis = known + Usage(output=estimate_tokens(reply.bytes_received())), CostBasis.ESTIMATED
    price = price_for(reply.model, when, usage.input, reply.answered_by, reply.service_tier)
    if reply.reported_usd is not None:
        return Cost(reply.reported_usd, CostBasis.REPORTED), price
    return (Cost(price.of(usage), basis) if price else Cost(None, CostBasis.UNKNOWN)), price


def table_entry(model: Model, model_id: str = "") -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    vendor = _TABLE_VENDORS.get(model.provider.vendor, model.provider.vendor)
    # Any other server is known by its address or, as a gateway, by the model's name.
    for place in [(vendor, None)] if vendor else [(None, model.provider.base_url), (None, None)]:
        try:
            return get_snapshot().find_provider_model(model_id or model.id, None, *place)[1]
        except LookupError:
            continue
    return None


def _rates(entry: "ModelInfo", when: float, prompt_tokens: int, service_tier: str | None) -> Price | None:
    from genai_prices.types import calc_unit_price

    context = {"service_tier": service_tier} if service_tier else None
    prices = vars(entry.get_prices(datetime.fromtimestamp(when, UTC), context))
    rates = {
        name: calc_unit_price(prices[key], 1, prompt_tokens, 1000 if name == "request" else 1)
        for name, key in _TABLE_KEYS.items()
        if prices.get(key) is not None
    }
    if "input" not in rates and not entry.id.endswith(":free"):
        return None
    return Price(**{"input": Decimal(0), "output": Decimal(0)} | rates)


def context_window(model: Model) -> int | None:
    """The table knows many windows that providers' own lists leave out."""
    if model.context_window or not needs_table(model):
        return model.context_window
    entry = table_entry(model)
    return entry.context_window if entry else None
