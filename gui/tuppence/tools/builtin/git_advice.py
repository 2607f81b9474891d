"""Tells the model how to go on when git fails for a reason that lies in the sandbox."""

import re
from collections.abc import Iterator

_ADVICE = {
    r"^(Author|Committer) identity unknown": (
        "Ask the user who commits, and pass it on: git -c user.name=NAME -c user.email=EMAIL commit."
    ),
    r"gpg failed to sign|unable to sign the tag|^error: Couldn't load public key": (
        "Signing needs the user's keys, so use unsandboxed=true. Do not turn signing off."
    ),
    r"\.git/index\.lock'?: (Read-only file system|Operation not permitted)": (
        "This repository's .git is read-only in the sandbox, so changing it needs unsandboxed=true."
    ),
    r"^(error|warning): unable to unlink .*: (Device or resource busy|Read-only file system)": (
        "Git could not update that guarded file, so it still has its earlier content. Do not commit it: "
        "run git restore on it with unsandboxed=true."
    ),
    r"would be overwritten by \w+:\n(\t.*\n)*\t(.*/)?\.env": (
        "Git cannot change a secret file in the sandbox, so this needs unsandboxed=true."
    ),
    r"unable to create temporary object directory": "Pushing to a folder needs unsandboxed=true.",
}


def git_advice(output: str) -> Iterator[str]:
    return (advice for sign, advice in _ADVICE.items() if re.search(sign, output, re.MULTILINE))
