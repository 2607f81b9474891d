"""Somebody at a real window, with a real mouse and keyboard."""

import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path

from tests.e2e.parts.processes import running, scratch_env, wait_for
from tests.waiting import PATIENCE


class User:
    def __init__(self, screen, process):
        self.screen, self.process = screen, process
        self.history = [[]]
        threading.Thread(
            target=lambda: [self.history.append(json.loads(it)) for it in process.stdout]
        ).start()
        self.window = screen.window("Tuppence")
        screen.focus(self.window)

    def see(self, part, seconds=PATIENCE):
        return wait_for(
            lambda: [it for it in self.history[-1] if part in it[0]], f"{part!r} to show", seconds
        )

    def click(self, name):
        _, x, y = wait_for(lambda: [it for it in self.history[-1] if it[0] == name], f"{name!r} to show")[0]
        self.screen.click(self.window, x - self.window.x, y - self.window.y)

    def ask(self, text):
        self.click("Message")
        self.screen.type(text)
        self.screen.press("Return")

    def figures(self, name):
        """Every value that has stood beside a name in the metrics panel."""
        texts = ([it[0] for it in seen] for seen in self.history)
        return list(dict.fromkeys(seen[seen.index(name) + 1] for seen in texts if name in seen))

    def add_key(self, key):
        self.click("Settings")
        self.screen.focus(self.screen.window("Tuppence settings"))
        self.click("Key")
        self.screen.type(key)
        self.click("Test and save")
        self.see(f"••••{key[-4:]}")

    def quit(self):
        self.screen.press("ctrl+q")
        assert self.process.wait(PATIENCE) == 0


@contextlib.contextmanager
def tuppence(screen, home, env, *arguments):
    env = scratch_env(home) | screen.env | env | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.e2e.observed", *arguments]
    with running(command, env=env, cwd=home, stdout=subprocess.PIPE) as process:
        yield User(screen, process)
