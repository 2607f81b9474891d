"""How costs, counts and times are written."""

from decimal import Decimal

from tuppence.core.text import counted
from tuppence.core.usage import CacheMiss, Cost, CostBasis, Receipt
from tuppence.llm.models.model import Model

NOT_REPORTED = "not reported"


def dollars(usd: Decimal, places: int = 4) -> str:
    """An amount too small to show is written as "<$0.0001", never as zero."""
    smallest = Decimal(1).scaleb(-places)
    return f"<${smallest}" if 0 < usd < smallest else f"${usd:,.{places}f}"


def cap_text(limit: Decimal) -> str:
    exponent = limit.normalize().as_tuple().exponent
    return f"${limit:,.{0 if int(exponent) >= 0 else max(2, -int(exponent))}f}"


def cost_text(cost: Cost | None, places: int = 4) -> str:
    if cost is None:
        return ""
    if cost.usd is None or (cost.basis is CostBasis.UNKNOWN and not cost.usd):
        return "price unknown"
    if cost.basis is CostBasis.LOCAL and not cost.usd:
        return "local"
    sign = {CostBasis.ESTIMATED: "≈ ", CostBasis.UNKNOWN: "≥ "}.get(cost.basis, "")
    if cost.basis is CostBasis.UNKNOWN:  # "at least less than a cent" would say nothing
        places = max(places, -cost.usd.adjusted())
    text = dollars(cost.usd, places)
    return text if text.startswith("<") else sign + text


def searches_text(count: int, fees: Decimal) -> str:
    return f"{dollars(fees)} in fees for {counted(count, 'web search', 'web searches')}" if count else ""


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else clock(seconds)


def cache_miss_text(miss: CacheMiss) -> str:
    return f"Cache miss{f' ({dollars(miss.usd)} extra)' if miss.usd else ''}: {miss.why}"


def receipt_text(receipt: Receipt) -> str:
    miss = cache_miss_text(receipt.cache_miss) if receipt.cache_miss else ""
    return " · ".join(filter(None, (receipt.model, cost_text(receipt.cost), duration(receipt.seconds), miss)))


def traits_text(model: Model, context: int | None) -> str:
    abilities = (
        model.provider.name,
        context and f"{compact(context)} context",
        "tools" if model.traits.tools else "chat only, no tools",
        model.traits.vision and "vision",
        model.traits.thinking and "thinking",
    )
    return " · ".join(str(ability) for ability in abilities if ability)


def compact(count: int) -> str:
    """131072 as 131K."""
    if count >= 1_000_000:
        return f"{count / 1_000_000:.3g}M"
    return f"{count // 1000}K" if count >= 1000 else str(count)
