import os
import stat
import subprocess
from contextlib import contextmanager

import pytest

from tuppence.store.locks import FileLock
from tuppence.workspace.undo.history import History
from tuppence.workspace.undo.recorder import Recorder


def tree(folder):
    """Every path below `folder`, with its mode and its contents or target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, folder)] = oct(mode), content
    return found


class Desk:
    """Undo without a model: runs whose commands are real and whose tools are blocks of code."""

    def __init__(self, data, project):
        self.project, self.data, self.cap = project, data, 10**9
        self.history = History(data / "undo", [data], lambda: self.cap, FileLock)

    def sh(self, script):
        subprocess.run(["sh", "-c", script], cwd=self.project, capture_output=True, check=False)

    @contextmanager
    def run(self, chat="a"):
        recorder = Recorder(self.history.tracked(self.project), chat, 1, "Go")
        yield recorder
        recorder.finish()

    def command(self, run, script):
        run.before_command(lambda _: None)
        self.sh(script)
        run.after_call()

    def tool(self, run, script, *names):
        run.before_tool([os.fsencode(self.project / name) for name in names], lambda _: None)
        self.sh(script)
        run.after_call()

    def play(self, calls, chat):
        """One run of the calls that a property test drew."""
        with self.run(chat) as run:
            self.command(run, "true")
            for is_tool, script, *values in calls:
                if is_tool:
                    self.tool(run, script.format(*values), *{path[0] for path in values[:2]})
                else:
                    self.command(run, script.format(*values))

    def commands(self, *scripts, chat="a"):
        with self.run(chat) as run:
            for script in scripts:
                self.command(run, script)

    def undo(self, chat="a", index=-1, redo=False, paths=()):
        """What was left, with the reasons."""
        self.report = self.history.restore([self.history.runs(chat)[index]], redo=redo, paths=paths)
        return {item.name: item.words for item in self.report.left}

    def text(self, name):
        return (self.project / name).read_text()


@pytest.fixture
def desk(tmp_path, project):
    desk = Desk(tmp_path / "data", project)
    yield desk
    desk.history.store.close()
