"""A real X server, and a keyboard and mouse for it."""

import contextlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.e2e.parts.processes import require, running, scratch_env, wait_for
from tests.waiting import PATIENCE

_GRAB = """
import sys
from PySide6.QtGui import QGuiApplication
image = QGuiApplication([]).primaryScreen().grabWindow(0, *map(int, sys.argv[1:])).toImage()
print(*(image.pixel(x, y) for y in range(image.height()) for x in range(image.width())))
"""


@dataclass(frozen=True)
class Window:
    id: int
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Screen:
    env: dict
    home: Path

    def window(self, title, seconds=PATIENCE):
        """Wait for a visible window whose title matches the regular expression `title`."""
        search = ("search", "--onlyvisible", "--name", title, "getwindowgeometry", "--shell")
        found = wait_for(lambda: self._xdotool(*search, check=False), f"a window titled {title!r}", seconds)
        fields = dict(line.split("=") for line in found.splitlines())
        return Window(*(int(fields[name]) for name in ("WINDOW", "X", "Y", "WIDTH", "HEIGHT")))

    def focus(self, window):
        """With no window manager, nothing else gives a window the keyboard."""
        self._xdotool("windowfocus", "--sync", window.id)

    def click(self, window, x, y):
        """Click at a point counted from the window's top left corner."""
        self._xdotool("mousemove", "--window", window.id, x, y, "click", 1)

    def type(self, text):
        self._xdotool("type", "--", text)

    def press(self, *keys):
        """Keys have their X names: "Return", "Escape", "shift+Return", "ctrl+q"."""
        self._xdotool("key", *keys)

    def pixels_around(self, window, x, y, side=16):
        x, y = window.x + x, window.y + y
        command = [sys.executable, "-c", _GRAB, *map(str, (x - side // 2, y - side // 2, side, side))]
        return subprocess.check_output(command, env=scratch_env(self.home) | self.env).split()

    def _xdotool(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        env = scratch_env(self.home) | self.env
        return subprocess.run(
            command, env=env, check=check, stdout=subprocess.PIPE, text=True, timeout=PATIENCE
        ).stdout


@contextlib.contextmanager
def start(home):
    require("Xvfb", "xvfb")
    require("xdotool", "xdotool")
    # -displayfd picks a free display and prints it when ready. Without -noreset the server would
    # restart, dropping whoever is connecting, each time its last client leaves.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    with running(command, env=scratch_env(home), stdout=subprocess.PIPE) as server:
        display = server.stdout.readline().strip()
        assert display, "Xvfb did not start"
        yield Screen({"DISPLAY": f":{display}", "QT_QPA_PLATFORM": "xcb"}, home)
