"""Says what to do in place of changing git's config, which is never taken from a command."""

import re
from collections.abc import Iterator

from tuppence.core.text import shortened, some_of
from tuppence.workspace.git.config import parsed

# Git and git-lfs write these in passing, and work without them.
_INCIDENTAL = re.compile(
    r"lfs\.(repositoryformatversion|.*\.(access|locksverify))|core\.repositoryformatversion"
)
_ADVICE = {
    r"branch\..*": "Name the remote and branch each time, as in git push origin BRANCH",
    r"remote\..*": "Give the address in place of the remote's name, as in git fetch URL",
    r"user\..*": "Give the real author each time: git -c user.name=NAME -c user.email=EMAIL commit",
    r"core\.hookspath|extensions\..*|submodule\..*|filter\..*": "Only a command outside the sandbox can set that up",
    r".*": "For one command, use git -c NAME=VALUE",
}


def config_problems(before: bytes, after: bytes) -> Iterator[str]:
    old, new = (set(parsed(it.decode(errors="replace"))) for it in (before, after))
    # A deleted or renamed branch takes its settings with it. Those that stay behind do no harm.
    removed = {key for key, _ in old - new if not key.startswith("branch.")}
    keys = sorted(it for it in removed | {key for key, _ in new - old} if not _INCIDENTAL.fullmatch(it))
    if keys:
        advice = dict.fromkeys(
            next(text for it, text in _ADVICE.items() if re.fullmatch(it, key)) for key in keys
        )
        names = some_of([shortened(it, 80) for it in keys if it], 4)
        yield ". ".join([f"Changes to git's config were not kept ({names})", *advice])
