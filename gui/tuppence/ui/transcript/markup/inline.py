"""Markdown inside a paragraph or cell. It is parsed only for rows that are shown or copied."""

import re
from functools import lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from tuppence.ui.transcript.markup import verbatim
from tuppence.ui.transcript.markup.emphasis import emphasis

_PARSER = MarkdownIt("js-default", {"maxNesting": 4}).disable(["linkify", "html_inline"])
_PARSER.inline.ruler.before("escape", "math", verbatim.math)
_PARSER.inline.ruler.before("escape", "path_separator", verbatim.path_separator)
_PARSER.inline.ruler.at("emphasis", emphasis)
_WEB_ADDRESS = re.compile(r"https?://[^\s/]", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(\bhttps?://(?:[^\s<>()\"]|\([^\s()]*\))+(?<![.,;:!?'\]*]))")
_MARKUP = re.compile(r"[*_~`\[<&\\]")
_SYNTAX = re.compile(rf"{_MARKUP.pattern}|\n|://")  # text without any needs no parser
# Text with more markup than this is slow to parse and is not prose, so it stays plain.
_MAX_MARKUP = 500
_MAX_BRACKETS = 80


class Style(NamedTuple):
    strong: bool = False
    em: bool = False
    s: bool = False
    code: bool = False
    link: str = ""
    target: str = ""  # of a link that is not to the web, which may be a file


@lru_cache(maxsize=256)
def fragments_in(source: str) -> tuple[tuple[str, Style], ...]:
    if not _SYNTAX.search(source):
        return ((source, Style()),)
    if len(_MARKUP.findall(source)) > _MAX_MARKUP or source.count("[") > _MAX_BRACKETS:
        return ((source, Style()),)
    fragments: list[tuple[str, Style]] = []
    styles = [Style()]
    for token in _PARSER.parseInline(source)[0].children or ():
        style = styles[-1]
        match token.type:
            case "link_open":
                link = _web_only(address := str(token.attrs["href"]))
                styles.append(style._replace(link=link, target="" if link else address))
            case "strong_open":
                styles.append(style._replace(strong=True))
            case "em_open":
                styles.append(style._replace(em=True))
            case "s_open":
                styles.append(style._replace(s=True))
            case "link_close" | "strong_close" | "em_close" | "s_close":
                styles.pop()
            case "code_inline":
                fragments.append((token.content, style._replace(code=True)))
            case "softbreak" | "hardbreak":
                fragments.append(("\n", style))
            case "image":
                link = style.link or _web_only(token.attrs["src"])
                fragments.append(
                    (f"[image: {token.content or token.attrs['src']}]", style._replace(link=link))
                )
            case _:
                for index, text in enumerate(_BARE_ADDRESS.split(token.content)):
                    fragments.append((text, style._replace(link=style.link or text) if index % 2 else style))
    return tuple(fragments)


def _web_only(address: object) -> str:
    return str(address) if _WEB_ADDRESS.match(str(address)) else ""
