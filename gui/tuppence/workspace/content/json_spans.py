"""Where the values of a JSON text lie, so that one can be replaced and the rest left as written."""

import json
import re
from collections.abc import Iterator

_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def items(container: str) -> Iterator[slice]:
    """The items of a valid array, or the keys and values of a valid object in turn."""
    end = container.index(container.lstrip()[0]) + 1
    while (gap := _BETWEEN.match(container, end)) and container[gap.end()] not in "]}":
        end = _decode(container, gap.end())[1]
        yield slice(gap.end(), end)


def member(container: str, key: str) -> slice:
    spans = items(container)
    return {json.loads(container[name]): value for name, value in zip(spans, spans, strict=True)}[key]


def spliced(text: str, span: slice, new: str) -> str:
    return text[: span.start] + new + text[span.stop :]


def with_items(array: str, written: list[str], line_start: str, step: str) -> str:
    """The array with other items, laid out as before. An empty one is laid out by the last two arguments."""
    spans = list(items(array))
    if not written:
        return "[]"
    if not spans:
        inner = line_start + step
        return f"[{inner}{f',{inner}'.join(written)}{line_start}]"
    opening, closing = array[: spans[0].start], array[spans[-1].stop :]
    comma = array[spans[0].stop : spans[1].start] if spans[1:] else f",{opening[1:]}"
    return opening + comma.join(written) + closing
