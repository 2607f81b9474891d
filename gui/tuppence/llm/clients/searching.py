"""How each protocol asks its vendor to search the web, and reports the sources and the count."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from urllib.parse import quote_plus

from tuppence.core.sources import Found, Source, best_of
from tuppence.llm.models.providers import Protocol, SearchTerms
from tuppence.llm.wire.fields import Json, as_count, as_name, as_object, as_objects, as_text

_MOST_COUNTED = 1000


class SearchFormat(ABC):
    """One for each call. It sees the same JSON as the protocol's `Reader`, which reads the text and tokens."""

    def __init__(self) -> None:
        self.found = Found()
        self._cited: list[Source] = []
        self._listed: list[Source] = []
        self._seen: dict[str, None] = {}
        self._reported: int | None = None

    @staticmethod
    @abstractmethod
    def fields(terms: SearchTerms) -> Json:
        """What to add to the request."""

    @abstractmethod
    def _read(self, data: Json) -> None: ...

    def read(self, data: Json) -> None:
        """Read a streamed event or a whole response. The vendor's count wins over the searches that were seen."""
        self._read(data)
        self.found.searches = len(self._seen) if self._reported is None else self._reported

    def _add(self, cited: Iterable[Source] = (), listed: Iterable[Source] = ()) -> None:
        if (cited := list(cited)) + (listed := list(listed)):
            self._cited, self._listed = best_of(self._cited + cited), best_of(self._listed + listed)
            self.found.sources = best_of(self._cited + self._listed)

    def _saw(self, search: str) -> None:
        if len(self._seen) < _MOST_COUNTED:
            self._seen[search] = None

    def _count(self, within: object, *path: str) -> None:
        for name in path:
            within = as_object(within).get(name)
        if isinstance(within, int) and as_count(within) == within:
            self._reported = min(as_count(within), _MOST_COUNTED)


def _source(entry: Json, excerpt: str = "", url: str = "url") -> Source:
    return Source(as_text(entry.get(url)), as_text(entry.get("title")), as_text(entry.get(excerpt)))


class _Anthropic(SearchFormat):
    @staticmethod
    def fields(terms: SearchTerms) -> Json:
        return {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": terms.most}]}

    def _read(self, data: Json) -> None:
        message = as_object(data.get("message")) or data
        self._count(message, "usage", "server_tool_use", "web_search_requests")
        if citation := as_object(as_object(data.get("delta")).get("citation")):
            self._add(cited=[_source(citation, "cited_text")])
        for block in as_objects(data.get("content") or [data.get("content_block")]):
            self._add(cited=(_source(it, "cited_text") for it in as_objects(block.get("citations"))))
            if block.get("type") != "web_search_tool_result":
                continue
            if error := as_object(block.get("content")):
                self.found.problem = as_name(error.get("error_code"))
            else:
                self._saw(as_name(block.get("tool_use_id")))
                self._add(listed=map(_source, as_objects(block.get("content"))))


class _Responses(SearchFormat):
    @staticmethod
    def fields(terms: SearchTerms) -> Json:
        """xAI has neither of OpenAI's two options."""
        options = {"max_tool_calls": terms.most, "include": ["web_search_call.results"]}
        return {"tools": [{"type": "web_search"}]} | (options if terms.is_bounded else {})

    def _read(self, data: Json) -> None:
        response = as_object(data.get("response")) or data
        if response.get("usage"):  # the counts in earlier events are zeros
            self._count(response, "tool_usage", "web_search", "num_requests")
            self._count(response, "usage", "server_side_tool_usage_details", "web_search_calls")
        for item in as_objects(response.get("output") or [data.get("item")]):
            for part in as_objects(item.get("content")):
                self._add(cited=map(_citation, as_objects(part.get("annotations"))))
            if item.get("type") != "web_search_call":
                continue
            action = as_object(item.get("action"))
            results = as_objects(item.get("results")) + as_objects(action.get("sources"))
            self._add(listed=(_source(it, "snippet") for it in results))
            if item.get("status") == "failed":
                self.found.problem = "failed"
            elif item.get("status") == "completed" and action.get("type", "search") == "search":
                self._saw(as_name(item.get("id")))


def _citation(annotation: Json) -> Source:
    """xAI's titles are the citations' numbers."""
    source = _source(annotation)
    return Source(source.url) if source.title.isdigit() else source


class _Gemini(SearchFormat):
    @staticmethod
    def fields(terms: SearchTerms) -> Json:
        return {"tools": [{"googleSearch": {}}]}

    def _read(self, data: Json) -> None:
        for candidate in as_objects(data.get("candidates"))[:1]:
            grounding = as_object(candidate.get("groundingMetadata"))
            pages = (as_object(it.get("web")) for it in as_objects(grounding.get("groundingChunks")))
            self._add(listed=(_source(it, url="uri") for it in pages))
            if isinstance(queries := grounding.get("webSearchQueries"), list):
                for query in filter(None, (as_text(it).strip() for it in queries)):
                    self._saw(query)
                self.found.suggestions = best_of(
                    Source(f"https://www.google.com/search?q={quote_plus(it)}", f"Google Search: {it}")
                    for it in self._seen
                )


class _OpenRouter(SearchFormat):
    @staticmethod
    def fields(terms: SearchTerms) -> Json:
        # The default engine is the model's own, whose fee and limits differ from model to model.
        parameters = {"engine": "exa", "max_uses": terms.most, "max_results": 5}
        return {"tools": [{"type": "openrouter:web_search", "parameters": parameters}]}

    def _read(self, data: Json) -> None:
        for name in ("server_tool_use", "server_tool_use_details"):
            self._count(data, "usage", name, "web_search_requests")
        for choice in as_objects(data.get("choices"))[:1]:
            notes = as_objects(as_object(choice.get("delta") or choice.get("message")).get("annotations"))
            self._add(cited=(_source(as_object(it.get("url_citation")), "content") for it in notes))
        if self.found.sources:
            self._saw("")


FORMATS: dict[Protocol, type[SearchFormat]] = {
    Protocol.ANTHROPIC: _Anthropic,
    Protocol.OPENAI_RESPONSES: _Responses,
    Protocol.GEMINI: _Gemini,
    Protocol.OPENAI_CHAT: _OpenRouter,
}
