"""${NAME} and ${NAME:-default} in a setting, which stand for a variable."""

import re
from collections.abc import Callable

REFERENCE = re.compile(r"\$\{(?:env:)?([^:}]+)(?::-([^}]*))?\}")


def names_in(text: str) -> list[str]:
    return [reference[1] for reference in REFERENCE.finditer(text)]


def filled(text: str, value_of: Callable[[str, str | None], str]) -> str:
    """`value_of` gets each variable's name, and its default if it has one."""
    return REFERENCE.sub(lambda reference: value_of(reference[1], reference[2]), text)
