"""Tells the user what a command dropped in git, and what the real repository did not take."""

import re
from collections.abc import Iterator

from tuppence.core.errors import Remedy
from tuppence.core.messages import Notice
from tuppence.core.text import some_of, well_formed
from tuppence.workspace.git.dropped import Dropped

_APPLIES_STASH = re.compile(r"\bstash\s+(pop|branch|apply)\b")
_CLEARS_STASHES = re.compile(r"\bstash\s+clear\b")


def worth_telling(dropped: list[Dropped], command: str) -> list[Dropped]:
    """A stash that was applied is in the files. It is kept like the rest, but without a word."""
    applied = 0 if _CLEARS_STASHES.search(command) else len(_APPLIES_STASH.findall(command))
    stashes = [it for it in dropped if it.kind == "stash"]
    return dropped if len(stashes) > applied else [it for it in dropped if it.kind != "stash"]


def notices(dropped: list[Dropped], problems: list[str]) -> Iterator[Notice]:
    if problems:
        yield Notice(well_formed(" ".join(["Not all that a command did in git was kept.", *problems[:5]])))
    if dropped:
        names, them = some_of([*map(str, dropped)]), "it" if len(dropped) == 1 else "them"
        text = f"A command dropped {names}. You can bring {them} back from refs/tuppence/dropped."
        yield Notice(well_formed(text), remedies=(Remedy.SHOW_DROPPED_WORK,))
