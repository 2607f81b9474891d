"""Rewrites an RE2 pattern for ripgrep, whose syntax looks the same but differs in places."""

import re

# ripgrep is told to match bytes, so where RE2 takes one character, it may have to take several bytes.
_WIDE = r"[\x80-\xff]{2,4}"
_FOLDED = r"\xc5\xbf|\xe2\x84\xaa"  # the long s and the Kelvin sign, which RE2 takes for an s and a k
_PUNCTUATION = r"[ -/:-@\[-`{-~]"
_MEMBER = re.compile(rf"\[:[a-z]+:\]|\\[wdsWDt]|(?:(\\{_PUNCTUATION}|[^\\])(?:-(\\{_PUNCTUATION}|[^\\]))?)")
_TOKEN = re.compile(
    rf"""
    (?P<same>\(\?i\)|\(\?i?:|\((?!\?)|[)|*+?^]|\{{\d+(?:,\d*)?\}}|\\[bwdst]|\w)
    |(?P<wide>\.|\\[WD])
    |(?P<solid>\\S)
    |(?P<end>\$(?=\)*(?:\||$)))
    |\[(?P<negated>\^?)(?P<members>(?:\[:[a-z]+:\]|\\.|[^\]\[\\])+)\]
    |(?P<literal>\\{_PUNCTUATION}|(?![$(\[\\]){_PUNCTUATION})
    """,
    re.VERBOSE | re.ASCII,
)


def for_ripgrep(pattern: str) -> str | None:
    """A pattern that matches at least the same lines, or None if this one uses anything unusual."""
    tokens = list(_TOKEN.finditer(pattern))
    if not pattern.isascii() or "".join(token[0] for token in tokens) != pattern:
        return None
    parts = [_rewritten(token) for token in tokens]
    if None in parts:
        return None
    rewritten = "".join(filter(None, parts))
    return f"{rewritten}|{_FOLDED}" if "(?i" in pattern else rewritten


def is_read_rightly(pattern: str, version: tuple[int, ...]) -> bool:
    """Whether that release of ripgrep finds every match. Some have flaws that make them pass lines by."""
    if version < (13,):
        return False
    if version < (14,):  # it misses the start of a line after a word boundary
        return not re.search(r"\\b.*(?<!\[)\^", pattern)
    if version < (14, 1, 1):  # it joins the literals around a group or choice into text that need not occur
        bare = re.sub(r"\\.", ".", pattern.removeprefix("(?i)"))
        return re.fullmatch(r"[^(|]+|[\w |]+", bare) is not None
    return True


def _rewritten(token: re.Match[str]) -> str | None:
    match token.lastgroup:
        case "wide":
            return f"(?:{token[0]}|{_WIDE})"
        case "solid":  # only ripgrep counts a vertical tab as a space
            return rf"(?:[\S\x0b]|{_WIDE})"
        case "end":
            return r"(?:\r?$)"
        case "literal":
            return _plain(token[0])
        case "members":
            return _character_class(token["negated"], token["members"])
    return token[0]


def _character_class(negated: str, members: str) -> str | None:
    found = list(_MEMBER.finditer(members))
    if "".join(it[0] for it in found) != members:
        return None
    listed = "".join("-".join(map(_plain, filter(None, it.groups()))) or it[0] for it in found)
    listed = listed.replace(r"\s", r"\t\x0c\r\x20")
    return f"(?:[{negated}{listed}]|{_WIDE})" if negated or re.search(r"\\[WD]", listed) else f"[{listed}]"


def _plain(character: str) -> str:
    return rf"\x{ord(character[-1]):02x}"
