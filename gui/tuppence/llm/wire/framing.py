"""Cut a response's bytes into its JSON payloads, wherever the network sliced them."""

import codecs

from tuppence.llm.wire import limits

_DATA = (b"data:", codecs.BOM_UTF8 + b"data:")


class Lines:
    """One payload a line. Only CR and LF end a line: U+2028 is legal inside JSON strings."""

    stray = b""  # whatever was not framed, such as a whole answer or a bare error

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_cr = False

    def feed(self, data: bytes) -> list[bytes]:
        return [line for line in self._lines(data) if line]

    def close(self) -> list[bytes]:
        return self.feed(b"\n\n\n")

    def _lines(self, data: bytes) -> list[bytes]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        rest = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self._unfinished:
            lines[0] = bytes(self._unfinished) + lines[0]
            self._unfinished.clear()
        if rest:
            _extend(self._unfinished, rest, "one line")
        return lines


class ServerSentEvents(Lines):
    """Each event's data. Names are dropped, since every protocol repeats them inside."""

    def __init__(self) -> None:
        super().__init__()
        self._data = bytearray()  # of an event that began in an earlier piece
        self._stray = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        payloads: list[bytes] = []
        parts: list[bytes] = []
        for line in self._lines(data):
            if not line:
                event = b"\n".join(parts)
                if self._data:
                    _extend(self._data, event, "one event")
                    event, self._data = bytes(self._data), bytearray()
                if payload := event.strip():
                    payloads.append(payload)
                parts = []
            elif line.startswith(_DATA):
                parts.append(line.partition(b":")[2])
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                _extend(self._stray, line + b"\n", "the text outside its events")
        if parts:
            _extend(self._data, b"\n".join(parts) + b"\n", "one event")
        return payloads

    def close(self) -> list[bytes]:
        payloads = super().close()
        self.stray = bytes(self._stray).removesuffix(b"\n")
        return payloads


def _extend(held: bytearray, more: bytes, what: str) -> None:
    held += more
    limits.check_size(len(held), limits.MOST_PAYLOAD_BYTES, what)
