"""What the sandbox has to say about a command, besides its output."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple

if TYPE_CHECKING:
    from tuppence.workspace.git.dropped import Dropped


class Findings(Struct, frozen=True):
    """Each field is a list that only grows, so any thread may add to it while the event loop reads it."""

    uncovered: list[tuple[Path, str]] = []  # read-only to it because undo has no copy, each with the reason
    lost_guards: list[tuple[Path, str]] = []  # it was stopped for this file, and what happened to the file
    exposed: list[
        Path
    ] = []  # new secret files that it can read, as it may have made them; once for each version
    paused_for: list[Path] = []  # it waited while somebody else installed packages here
    env_copies: list[Path] = []  # `.env` files that it made from stand-ins
    set_aside: list[Path] = []  # settings that it made, under their new names
    stand_ins: list[Path] = []  # files that it read with stand-ins for their secrets
    git_problems: list[str] = []  # what git did that the real repository did not take
    dropped: list["Dropped"] = []
    network: list[tuple[str, str]] = []  # the proxy's record, each for the model and for the row

    def catch_up(self, latest: "Findings") -> "Findings":
        """Add what `latest` has gained since the last call, and return just that."""
        gained = Findings()
        for known, new, everything in zip(astuple(self), astuple(gained), astuple(latest), strict=True):
            new += everything[len(known) :]
            known += new
        return gained
