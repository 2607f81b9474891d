"""Allow, ask or deny, by tool and pattern."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from fnmatch import translate
from functools import lru_cache

from msgspec import Struct

from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS

ANY = "*"
EXTERNAL = "external_directory"
NETWORK = "network"  # what sandboxed commands may reach
KEYS = (*TOOL_KINDS, EXTERNAL, NETWORK)
# As other agents name them.
ALIASES = {"bash": "shell", "webfetch": "fetch", "websearch": "web_search", "apply_patch": "edit"}

Matcher = Callable[[str], bool]  # whether a pattern covers the thing that is being judged


class Decision(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"

    @property
    def strictness(self) -> int:
        return list(Decision).index(self)


class Rule(Struct, frozen=True):
    tool: str
    pattern: str
    decision: Decision

    def __str__(self) -> str:
        return f"{self.tool}{'' if self.is_blanket else f' “{self.pattern}”'}: {self.decision}"

    @property
    def is_blanket(self) -> bool:
        return not self.pattern.strip(ANY)

    @property
    def restricts(self) -> bool:
        return self.decision is not Decision.ALLOW


class Rules(Struct, frozen=True):
    """The rules of one file, in its order."""

    rules: tuple[Rule, ...] = ()
    may_allow: bool = True

    @classmethod
    def parse(cls, permission: object) -> "Rules":
        """From `deny`, `{edit: deny}` or `{shell: {"git *": allow}}`. Raises `ValueError`."""
        tools = permission if isinstance(permission, Mapping) else {ANY: permission}
        return cls(
            tuple(
                Rule(_tool(tool), _pattern(pattern, tool), _decision(decision, tool))
                for tool, value in tools.items()
                for pattern, decision in (value if isinstance(value, Mapping) else {ANY: value}).items()
            )
        )

    def only_tightening(self) -> "Rules":
        """These rules with their allows ignored, for a file that is not trusted."""
        return Rules(self.rules, may_allow=False)

    def about(self, keys: Collection[str]) -> Iterator[Rule]:
        """The rules for these tools, the last one first."""
        return (rule for rule in reversed(self.rules) if any(fits(key.lower(), rule.tool) for key in keys))

    def deny_outright(self, keys: Collection[str]) -> bool:
        for rule in self.about(keys):
            if rule.decision is not Decision.DENY or rule.is_blanket:
                return rule.decision is Decision.DENY
        return False


def deciding(layers: Sequence[Rules], keys: Collection[str], covers: Matcher) -> Rule | None:
    """The last match wins, but no layer lifts the deny of another."""
    decider = None
    for layer in layers:
        rule = next((rule for rule in layer.about(keys) if rule.is_blanket or covers(rule.pattern)), None)
        if rule and rule.decision is Decision.DENY:
            return rule
        if rule and (rule.restricts or layer.may_allow):
            decider = rule
    return decider


@lru_cache(maxsize=1024)
def wildcard(pattern: str) -> re.Pattern[str]:
    """`*` is any run of characters, slashes included, and `?` is one."""
    return re.compile(translate(pattern.replace("[", "[[]")))


def fits(text: str, pattern: str) -> bool:
    return wildcard(pattern).match(text) is not None


def words_matcher(text: str) -> Matcher:
    return lambda pattern: fits(text, pattern) or fits(text, pattern.removesuffix(" *"))


def url_matcher(url: str) -> Matcher:
    """Each part is matched by itself, so that a path cannot pose as a host."""
    scheme, host, path = _url_parts(url)

    def covers(pattern: str) -> bool:
        schemes, hosts, paths = _url_parts(pattern if "://" in pattern else f"*://{pattern}")
        names = (host, host.rstrip("0123456789").removesuffix(":") if ":" in host else host)
        return fits(scheme, schemes) and any(fits(it, hosts) for it in names) and fits(path, paths or ANY)

    return covers


def _url_parts(url: str) -> tuple[str, str, str]:
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    return scheme.lower(), host.lower(), path


def _tool(name: object) -> str:
    key = str(name).strip().lower()
    key = ALIASES.get(key, key)
    if key not in KEYS and not any(mark in key for mark in ("__", "*", "?")):
        raise ValueError(f"A permission names “{name}”, which is no tool; write one of {', '.join(KEYS)}")
    return key


def _pattern(pattern: object, tool: object) -> str:
    if not isinstance(pattern, str) or not pattern.strip() or "\0" in pattern:
        raise ValueError(f"The permission for {tool} has the pattern {pattern!r}; write text, or * for all")
    return pattern.strip()


def _decision(word: object, tool: object) -> Decision:
    try:
        return Decision(str(word).strip().lower())
    except ValueError:
        hint = ", and put a pattern that holds a dot in quotes" if isinstance(word, Mapping) else ""
        raise ValueError(
            f"The permission for {tool} cannot be {word!r}; write allow, ask or deny{hint}"
        ) from None
