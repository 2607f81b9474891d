"""Sets up `mcp_server.py`, and reads what it noted."""

import json
import os
import sys
from pathlib import Path

from tests.fakes.wire import Answer, Call
from tuppence.core.events import Asked
from tuppence.core.messages import ToolResult
from tuppence.core.requests import Approval, ApprovalRequest


class FakeMcp:
    def __init__(self, folder):
        self.log = folder / "mcp.log"
        self.hold = folder / "mcp.hold"  # while it exists, the server does not begin to answer

    def command(self, *manner):
        return [sys.executable, str(Path(__file__).with_name("mcp_server.py")), str(self.log), *manner]

    def noted(self, key):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [entry[key] for entry in map(json.loads, lines) if key in entry]

    def alive(self):
        return [pid for pid in self.noted("pid") if _is_alive(pid)]


def _is_alive(pid):
    try:
        os.kill(pid, 0)
        return not Path("/proc").exists() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def add_server(config, name="fake", **settings):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    config.write_text(f"{config.read_text()}\n[mcp.{name}]\n{lines}")


def offered(request):
    return [it["function"]["name"] for it in request.body["tools"] if "__" in it["function"]["name"]]


async def use(lab, server, name, arguments=None, **options):
    """Have the model make one call, which the user allows."""

    def allow(event):
        if isinstance(event, Asked) and isinstance(event.request, ApprovalRequest):
            lab.chat.answer(event.id, Approval(True))

    lab.chat.listeners.append(allow)
    server.script(Answer(calls=[Call(name, arguments or {})]), "Done")
    ended = await lab.send(**options)
    lab.chat.listeners.remove(allow)
    assert ended.text == "Done", ended
    return lab.messages(ToolResult)[-1]
