"""A fetched page as text for a model."""

import json
import subprocess
import sys
from contextlib import suppress

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.web.request import Page

_SNIFFED = 8_000
_POLL_SECONDS = 0.05


def page_text(page: Page, url: str) -> str:
    """Call it through `in_background`."""
    if page.kind == "application/pdf" or "\0" in (text := _text(page, url))[:_SNIFFED]:
        raise ToolError(f"{url} is {page.kind or 'binary'}, not text.")
    return text


def _text(page: Page, url: str) -> str:
    is_html = page.kind in ("text/html", "application/xhtml+xml")
    if not is_html and page.charset in (None, "utf-8"):
        with suppress(UnicodeDecodeError):
            return page.body.decode("utf-8-sig")
    try:
        return _read_in_a_child(json.dumps([url, page.charset, is_html]).encode() + b"\n" + page.body)
    except OSError as error:
        raise ToolError(f"{url} could not be read: {error}.") from None


def _read_in_a_child(job: bytes) -> str:
    """Parse in a process that can be killed, since a small page can cost hours and gigabytes."""
    with subprocess.Popen(
        # -P keeps the current folder, which is somebody's project, off the import path.
        [sys.executable, "-P", "-m", "tuppence.workspace.web.page_reader"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        try:
            assert child.stdin
            child.stdin.write(job)
            while True:
                stop_if_cancelled()
                with suppress(subprocess.TimeoutExpired):
                    text, complaint = child.communicate(timeout=_POLL_SECONDS)
                    break
        finally:
            child.kill()
    if child.returncode:
        why = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(why[:200] or "its reader ended early")
    return text.decode()
