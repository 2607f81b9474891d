"""What a run can pause to ask, besides approval of a tool call."""

from decimal import Decimal
from typing import ClassVar

from msgspec import Struct


class Cap(Struct, frozen=True):
    name: str  # completes "the cap for …"
    limit: Decimal
    spent: Decimal
    held: Decimal = Decimal(0)  # for calls that are under way
    setting: tuple[str, ...] = ()  # its place in config.toml; empty for a run's, which is raised for that run
    ways: int = 1  # how many runs draw on it at once

    @property
    def left(self) -> Decimal:
        return self.limit - self.spent


class CapReached(Struct, frozen=True):
    topic: ClassVar[str] = "spending cap"
    cap: Cap
    needed: Decimal  # the most that the next call could cost


class PriceUnknown(Struct, frozen=True):
    topic: ClassVar[str] = "unknown price"
    model: str


Question = CapReached | PriceUnknown
