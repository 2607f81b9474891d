"""Syntax colours, from the process in `app/display/lexing.py`. Code that it cannot colour in time stays plain."""

import json
import subprocess
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import PurePath
from queue import Empty, LifoQueue
from typing import NamedTuple

from tuppence.core.children import start_module
from tuppence.ui.transcript.rows import Colouring

GLANCE_MS = 4  # within which a row is usually coloured
Colourings = tuple[Colouring, ...]

_PLAIN = ("", "text", "output")
_IDLE_SECONDS = 20  # after which the process ends, and gives back its memory
_REMEMBERED_ROWS = 256


class _Request(NamedTuple):
    language: str
    texts: tuple[str, ...]


class _Lexing:
    """Answers the newest request first, since that is the one in sight."""

    def __init__(self) -> None:
        self._requests: LifoQueue[tuple[_Request, Future[Colourings]]] = LifoQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._serve, name="lexing", daemon=True)
        self._starting = threading.Lock()

    @property
    def is_ready(self) -> bool:
        return self._process is not None and not self._requests.unfinished_tasks

    def ask(self, request: _Request) -> Future[Colourings]:
        answer: Future[Colourings] = Future()
        if request.language in _PLAIN:
            answer.set_result(())
            return answer
        self._requests.put((request, answer))
        with self._starting:
            if not self._thread.ident:
                self._thread.start()
        return answer

    def _serve(self) -> None:
        while True:
            try:
                request, answer = self._requests.get(timeout=_IDLE_SECONDS if self._process else None)
            except Empty:
                self._end_process()
                continue
            is_wanted = answer.set_running_or_notify_cancel()
            result = self._lex(request) if is_wanted else ()
            self._requests.task_done()
            if is_wanted:
                answer.set_result(result)

    def _lex(self, request: _Request) -> Colourings:
        try:
            process = self._process = self._process or start_module(
                "tuppence.app.display.lexing", stderr=subprocess.DEVNULL
            )
            assert process.stdin
            assert process.stdout
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            return tuple(tuple(map(tuple, runs)) for runs in json.loads(process.stdout.readline()))
        except (OSError, ValueError):
            self._end_process()
            return ()

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_lexing = _Lexing()
# By language and text, the newest last.
_rows: OrderedDict[tuple[str, str], Future[Colourings]] = OrderedDict()


def block_colourings(language: str, texts: Sequence[str]) -> Future[Colourings]:
    """Colour consecutive groups of lines as one text. The result may stop short, or be empty."""
    return _lexing.ask(_Request(language, tuple(texts)))


def row_colouring(
    language: str, text: str, waits: bool = True
) -> tuple[Colouring, Future[Colourings] | None]:
    """The colours known now, and a future if better ones are coming. Call on the window's thread."""
    if language in _PLAIN:
        return (), None
    if (key := (language, text)) not in _rows or _rows[key].cancelled():
        was_ready = _lexing.is_ready
        _rows[key] = block_colourings(language, [text])
        wait([_rows[key]], GLANCE_MS / 1000 if waits and was_ready else 0)
    _rows.move_to_end(key)
    if len(_rows) > _REMEMBERED_ROWS:
        _rows.popitem(last=False)[1].cancel()
    answer = _rows[key]
    return (next(iter(answer.result()), ()), None) if answer.done() else (_before_it_grew(*key), answer)


def _before_it_grew(language: str, text: str) -> Colouring:
    """The colours of a streamed row's earlier, shorter text. Pending requests for those are cancelled."""
    for (its_language, earlier), answer in reversed(_rows.items()):
        is_shorter = its_language == language and earlier != text and text.startswith(earlier)
        if is_shorter and not answer.cancel() and answer.done():
            return next(iter(answer.result()), ())
    return ()


def file_kind(path: str) -> str:
    """One name for all files that share a lexer."""
    file = PurePath(path)
    return f"file{file.suffix.lower()}" if file.suffix else file.name
