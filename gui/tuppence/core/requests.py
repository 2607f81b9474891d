"""What the engine can ask the user, each with the type of its reply."""

from decimal import Decimal
from enum import Enum, auto
from typing import ClassVar, Generic, TypeVar

from msgspec import Struct

from tuppence.core.actions import FileDiff, Label, Skipped
from tuppence.core.ids import ModelRef

Reply = TypeVar("Reply")


class Request(Struct, Generic[Reply], frozen=True):
    topic: ClassVar[str]  # completes "waiting for your approval: …"


class Approval(Struct, frozen=True):
    allowed: bool
    for_chat: bool = False
    note: str = ""
    always: bool = False
    skipped: Skipped = frozenset()
    start: str = ""  # the start of the command to allow from now on, if not the one on offer


class CommandStart(Struct, frozen=True):
    """The start of a command that a card offers to allow from now on. The user may choose another."""

    offered: str
    command: str  # the simple command that it is taken from

    def fits(self, start: str) -> bool:
        return f"{self.command} ".startswith(f"{start} ")


class ApprovalRequest(Request[Approval], frozen=True):
    tool: str  # also its topic
    label: Label
    reason: str = ""  # why it asks, when that is more than the mode's usual question
    diffs: tuple[FileDiff, ...] = ()
    grant: str = ""  # what "allow in this chat" would cover, such as "edits"; empty when not on offer
    always: str = ""  # likewise for "always allow", which holds for the project
    command: str = ""
    start: CommandStart | None = None
    prefers_always: bool = False  # the main answer holds for the project
    unsandboxed: bool = False  # the command leaves the sandbox, or there is none


class Cap(Struct, frozen=True):
    name: str  # completes "the cap for …"
    limit: Decimal
    spent: Decimal
    held: Decimal = Decimal(0)  # for calls that are under way
    setting: tuple[str, ...] = ()  # its place in config.toml; empty for a run's, which is raised for that run
    ways: int = 1  # how many runs share it at once
    presumed: Decimal = Decimal(0)  # unpriced calls at the stand-in price; never part of `spent`
    stuck: Decimal = Decimal(0)  # held by processes that are suspended, and not part of `held`
    period: str = ""  # for a cap in the settings: "today" or "this month"

    @property
    def left(self) -> Decimal:
        return self.limit - self.spent - self.presumed - self.stuck


class NewRunCap(Struct, frozen=True):
    """Raises the cap of a run or batch. For a cap in the settings, change the setting and reply None."""

    limit: Decimal


class CapReached(Request[NewRunCap], frozen=True):
    topic: ClassVar[str] = "spending cap"
    cap: Cap
    needed: Decimal  # the most that the next call could cost
    reasons: tuple[str, ...] = ()  # sentences, where spend alone does not explain the pause
    is_priced: bool = True


class GoOnUnpriced(Struct, frozen=True):
    """To give the model a price instead, save the price and reply None."""


class PriceUnknown(Request[GoOnUnpriced], frozen=True):
    topic: ClassVar[str] = "unknown price"
    model: ModelRef


class WishReply(Enum):
    KEEP_MY_SETTINGS = auto()
    ALLOW_IN_CHAT = auto()  # also for its batch and its sub-agents
    TRUST_FOLDER = auto()


class ProjectAsks(Request[WishReply], frozen=True):
    """An untrusted project's files ask for more than the user's own settings give."""

    topic: ClassVar[str] = "project's settings"
    wishes: tuple[str, ...]  # each a sentence that names its file
    allows: str  # the rules that trusting the folder would put in force


class ModelQuestion(Request[str], frozen=True):
    """The reply is an option, any other text, or "" to skip it."""

    topic: ClassVar[str] = "question"
    text: str
    options: tuple[str, ...] = ()


class WantedHost(Struct, frozen=True):
    name: str  # with its port, unless that is one of the web's
    sources: tuple[str, ...] = ()  # the settings and lock files that name it
    is_private: bool = False
    leads_to: str = ""  # the private address behind its name
    sign_in: str = ""  # where the user has credentials for it, which commands do not get yet


class HostChoice(Enum):
    REFUSE = auto()
    ONCE = auto()  # for the rest of the run, and its jobs
    PROJECT = auto()
    EVERYWHERE = auto()


class HostReply(Struct, frozen=True):
    choice: HostChoice
    left_out: frozenset[str] = frozenset()  # these hosts are refused
    signed_in: frozenset[str] = frozenset()  # commands may use the credentials for these


class HostRequest(Request[HostReply], frozen=True):
    """A sandboxed command wants the network."""

    topic: ClassVar[str] = "network"
    command: str
    hosts: tuple[WantedHost, ...]
    secret_files: tuple[str, ...] = ()  # new ones that it can read. The answer is then for this command only
