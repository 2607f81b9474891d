"""Turns masks in an edit back into that file's secrets, and refuses masks in any other call."""

import re
from collections.abc import Sequence

from tuppence.core.errors import ToolError
from tuppence.core.secrets import MASK, Masker


def refuse_masks(arguments: str) -> None:
    if mask := re.search(MASK, arguments):
        raise ToolError(
            f"{mask[0]} stands for a secret that you may not see, and is not its value. Nothing was done. "
            "Use edit on the file that holds it, have the program read it from there, or ask the user."
        )


class FileSecrets:
    """The secrets of one file whose masks appear in a call."""

    def __init__(self, masker: Masker, text: str, sent: Sequence[str]) -> None:
        self._masker, self._text, self._sent = masker, text, sent
        named = {mask for it in sent for mask in re.findall(MASK, it)}
        # Seen without its heading, the middle of a certificate is masked like that of a private key.
        originals = masker.originals(text.replace("-----BEGIN", "")) | masker.originals(text) if named else {}
        self._real = {mask: self._resolved(mask, originals.get(mask, set())) for mask in named}

    def restored(self, sent: str) -> str:
        return re.sub(MASK, lambda mask: self._real[mask[0]], sent)

    def check_still_hidden(self, changed: str) -> None:
        """A password is recognised by the text around it, so refuse a move that would unmask it."""
        if not self._real:
            return
        before, after = self._masker.masked(self._text), self._masker.masked(changed)
        for mask, secret in self._real.items():
            expected = sum(text.count(secret) for text in (before, *self._sent))
            if secret != mask and after.count(secret) > expected:
                raise ToolError(
                    f"Where you put {mask} it would no longer be known as a secret, so nothing was changed. "
                    "Leave it in its place, or ask the user to move it."
                )

    def _resolved(self, mask: str, secrets: set[str]) -> str:
        meanings = secrets | ({mask} if mask in self._text else set())
        if len(meanings) == 1:
            return min(meanings)
        if meanings:
            raise ToolError(f"{mask} could mean two things in this file. Edit around it, and leave it be.")
        raise ToolError(
            f"{mask} stands for a secret that this file does not hold, so nothing was changed. If it is from "
            "this file, read the file again. Otherwise write a stand-in, and ask the user to fill it in."
        )
