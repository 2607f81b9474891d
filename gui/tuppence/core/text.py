"""Small text helpers that both fronts and the engine share."""


def well_formed(text: str) -> str:
    """Replace lone surrogates, which pasted text and file names can hold but JSON and SQLite cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str, length: int) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
