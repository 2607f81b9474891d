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
    presumed: Decimal = Decimal(0)  # what calls without a price come to at the stand-in price; never spend
    stuck: Decimal = Decimal(0)  # held by processes that are suspended, and not part of `held`
    period: str = ""  # for a cap in the settings: "today" or "this month"

    @property
    def left(self) -> Decimal:
        return self.limit - self.spent - self.presumed - self.stuck


class CapReached(Struct, frozen=True):
    topic: ClassVar[str] = "spending cap"
    cap: Cap
    needed: Decimal  # the most that the next call could cost
    reasons: tuple[str, ...] = ()  # sentences, where spend alone does not explain the pause
    is_priced: bool = True


class PriceUnknown(Struct, frozen=True):
    topic: ClassVar[str] = "unknown price"
    model: str


class ProjectAsks(Struct, frozen=True):
    """An untrusted project's files ask for more than the user's own settings give."""

    topic: ClassVar[str] = "project's settings"
    project: str
    chat: str  # an answer also holds for its batch and its sub-agents
    wishes: tuple[str, ...]  # each a sentence that names its file
    allows: str  # the rules that trusting the folder would put in force


Question = CapReached | PriceUnknown | ProjectAsks
