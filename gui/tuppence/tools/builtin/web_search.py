"""The web_search tool."""

from typing import TYPE_CHECKING

from tuppence.core.errors import ToolError
from tuppence.core.messages import Links
from tuppence.core.secrets import Masker, masked
from tuppence.core.text import counted, shortened, well_formed
from tuppence.tools.tool import Context, Filled, LivePlan, Progress, Tool, ToolOutput
from tuppence.workspace.disk.threads import in_background
from tuppence.workspace.permissions.permissions import Access, Use

if TYPE_CHECKING:
    from tuppence.core.sources import Found, Source

_LONGEST_QUERY = 1000
_LONGEST_LABEL = 200
_LONGEST_TITLE = 100
_LONGEST_EXCERPT = 400
_LONGEST_ANSWER = 10_000
_UNATTENDED = 'To allow it, write web_search = "allow" under [permission] in config.toml.'


class WebSearch(Tool, frozen=True):
    name = "web_search"
    verb = "Search the web"
    description = "Search the web."
    takes_masks = True
    # Not `only_reads`: searches cost money, so they reach a cap one at a time.

    query: Filled

    def subject(self) -> str:
        return masked(self.query)

    def accesses(self, context: Context) -> tuple[Access, ...]:
        if not 0 < len(self.query.strip()) <= _LONGEST_QUERY:
            raise ToolError(f"A query must have from 1 to {_LONGEST_QUERY:,} characters.")
        assert context.search
        query = " ".join(context.masker().masked(well_formed(self.query)).split())
        # The label is cut short, and data could be sent out at the query's end.
        in_full = f"In full: {query}" if len(query) > _LONGEST_LABEL else ""
        note = f"{context.search.about} {in_full}".strip() if context.requests else _UNATTENDED
        return (Access(context.permissions.folder, Use.QUERY, subject=query, note=note),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> LivePlan:
        async def run(_: Progress) -> ToolOutput:
            assert context.search
            found = await context.search.run(accesses[0].subject)
            return await in_background(lambda: _output(found, context.masker(), context.output_bytes))

        return LivePlan(run)


def _output(found: "Found", masker: Masker, room: int) -> ToolOutput:
    def brief(text: str, length: int) -> str:
        return well_formed(shortened(masker.masked(text), length))

    def link(source: "Source") -> tuple[str, str]:
        title = brief(source.title, _LONGEST_TITLE)
        return source.url, source.host if title in ("", source.host) else f"{title} · {source.host}"

    if found.problem and not found.sources:
        raise ToolError(
            f"The search failed ({found.problem}). Try again later, or fetch a page that you know."
        )
    answer = masker.masked(found.answer).strip()[: min(_LONGEST_ANSWER, room // 2)]
    parts = [answer] if found.sources else [answer, "[The search found no sources.]"]
    # A masked address would lead nowhere.
    sources = [it for it in found.sources if masker.masked(it.url) == it.url]
    for number, it in enumerate(sources, 1):
        lines = f"{number}. {brief(it.title, _LONGEST_TITLE)}", it.url, brief(it.excerpt, _LONGEST_EXCERPT)
        parts.append("\n".join(filter(None, lines)))
    text = "\n\n".join(filter(None, parts)).encode(errors="replace")[:room].decode(errors="ignore")
    links = Links(tuple(map(link, [*sources, *found.suggestions])))
    return ToolOutput(text, counted(len(sources), "source"), detail=links)
