"""Bytes as text and back again, with every byte kept."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.text import size_in_words
from tuppence.workspace.disk.files import open_regular
from tuppence.workspace.disk.threads import stop_if_cancelled

LARGEST_EDITABLE = 20_000_000

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# A file does not name its code page. Windows-1252, its five gaps filled, gives every byte a character of
# its own, so whatever the code page really is, the bytes come back as they were.
_CODE_PAGE = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_LEGACY = "legacy"
_BLOCK = 120_000  # just under the size at which each allocation costs system calls
_LONGEST_BLOCK = 4_000_000
_SNIFFED = 8_000
_WITHIN_CHARACTER = bytes(range(0x80, 0xC0))  # in UTF-8


class BinaryFileError(ToolError):
    def __init__(self) -> None:
        super().__init__(
            "This is a binary file, not text. If it is UTF-16, give `encoding`: utf-16-le or utf-16-be."
        )


class TextFile(Struct, frozen=True):
    content: bytes
    text: str  # with the file's own line ends, without its byte order mark
    encoding: str

    @classmethod
    def load(cls, path: Path, code_page: str = "") -> "TextFile":
        with open_regular(path) as file:
            if (size := os.fstat(file.fileno()).st_size) > LARGEST_EDITABLE:
                limit = size_in_words(LARGEST_EDITABLE)
                raise ToolError(f"{path} is {size_in_words(size)}. Files over {limit} cannot be changed.")
            return cls.decode(file.readall()).named(code_page)

    def named(self, code_page: str) -> "TextFile":
        """The file decoded with that code page, unless its bytes show their own encoding."""
        if not (code_page and (self.is_legacy or self.is_binary)) or _mark_of(self.content)[0]:
            return self
        check_encoding(code_page)
        with suppress(ValueError):
            text = self.content.decode(code_page)
            if text.encode(code_page) == self.content:
                return TextFile(self.content, text, code_page)
        other = "another encoding, such as utf-16-le" if self.is_binary else "another encoding, or none"
        raise ToolError(f"The file's bytes are not {code_page}. Read it with {other}.")

    @classmethod
    def decode(cls, content: bytes) -> "TextFile":
        mark, encoding = _mark_of(content)
        body = content[len(mark) :]
        try:
            text = body.decode(encoding)
        except UnicodeDecodeError:
            if encoding != "utf-8":
                raise BinaryFileError from None
            text, encoding = codecs.charmap_decode(body, "strict", _CODE_PAGE)[0], _LEGACY
        return cls(content, text, encoding)

    @property
    def is_binary(self) -> bool:
        return "\0" in self.text[:_SNIFFED]

    @property
    def is_legacy(self) -> bool:
        return self.encoding == _LEGACY

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it."""
        mark, _ = _mark_of(self.content)
        if not self.is_legacy:
            try:
                return mark + (text.removeprefix("\ufeff") if mark else text).encode(self.encoding)
            except UnicodeEncodeError as error:
                if self.encoding in _MARKS.values():
                    raise
                raise ToolError(f"{self.encoding} has no {text[error.start]!r}. Use an escape.") from None
        if unknown := sorted(char for char in set(text) - set(self.text) if not char.isascii()):
            raise ToolError(
                f"The file is not UTF-8 and its code page is unknown, so {''.join(unknown[:10])!r} cannot "
                "be written to it. Read it with its `encoding` first, or use ASCII or an escape."
            )
        return mark + codecs.charmap_encode(text, "strict", codecs.charmap_build(_CODE_PAGE))[0]


def check_encoding(name: str) -> None:
    try:
        "a".encode(name or "utf-8").decode(name or "utf-8", "replace")
    except (LookupError, ValueError):
        raise ToolError(f"{name!r} is no encoding. Name one such as cp1251 or shift_jis.") from None


def text_in(content: bytes) -> str | None:
    """The decoded text, or None for a binary file."""
    try:
        file = TextFile.decode(content)
    except BinaryFileError:
        return None
    return None if file.is_binary else file.text


def blocks(
    read: Callable[[int], bytes], code_page: str = "", longest: int = _LONGEST_BLOCK
) -> Iterator[bytes]:
    """A file of any size as runs of whole lines, with LF line ends and UTF-16 turned into UTF-8.

    `code_page` applies to what is not UTF-8. Only a line of over `longest` bytes is ever split.
    """
    block = read(_BLOCK)
    chunks: Iterator[bytes] = iter(partial(read, _BLOCK), b"")
    mark, encoding = _mark_of(block)
    block = block[len(mark) :]
    if code_page and b"\0" in "\n".encode(code_page):  # UTF-16 or UTF-32, whose lines end inside a character
        # Python's own utf-16 needs a mark. Windows, where most such files come from, is little-endian.
        wide = {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(codecs.lookup(code_page).name, code_page)
        encoding, code_page = wide if b"\0" in block and not mark else encoding, ""
    if encoding != "utf-8":
        decode = codecs.getincrementaldecoder(encoding)("replace").decode
        block, chunks = decode(block).encode(), (decode(chunk).encode() for chunk in chunks)
    if block.find(b"\0", 0, _SNIFFED) >= 0:
        raise BinaryFileError
    for chunk in chunks:
        stop_if_cancelled()
        end = chunk.find(b"\n") + 1
        if end or len(block) > longest:
            end = end or len(chunk[:3]) - len(chunk[:3].lstrip(_WITHIN_CHARACTER))
            yield _plain(block + chunk[:end], code_page)
            block = chunk[end:]
        else:
            block += chunk
    if block:
        yield _plain(block, code_page)


def split_lines(text: str) -> list[str]:
    """The lines with their line ends. Unlike `str.splitlines`, this splits as editors and git do."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def _plain(block: bytes, code_page: str) -> bytes:
    if code_page and TextFile.decode(block).is_legacy:
        block = block.decode(code_page, "replace").encode(errors="replace")
    return block.replace(b"\r\n", b"\n") if b"\r" in block else block


def _mark_of(content: bytes) -> tuple[bytes, str]:
    for mark in (content[:3], content[:2]):
        if mark in _MARKS:
            return mark, _MARKS[mark]
    return b"", "utf-8"
