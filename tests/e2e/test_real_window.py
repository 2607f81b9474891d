"""The whole product in a real window, moved by a real mouse and keyboard."""

import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path

from tests.e2e.parts.processes import running, scratch_env, wait_for
from tests.harness import lab_config
from tuppence.app.spinner import FRAMES


class User:
    def __init__(self, screen, process):
        self.screen, self.process = screen, process
        self.history = [[]]
        threading.Thread(
            target=lambda: [self.history.append(json.loads(it)) for it in process.stdout]
        ).start()
        self.window = screen.window("Tuppence")
        screen.focus(self.window)

    def see(self, part, seconds=30):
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

    def quit(self):
        self.screen.press("ctrl+q")
        assert self.process.wait(10) == 0


@contextlib.contextmanager
def tuppence(screen, home, env, *arguments):
    env = scratch_env(home) | screen.env | env | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.e2e.observed", *arguments]
    with running(command, env=env, cwd=home, stdout=subprocess.PIPE) as process:
        yield User(screen, process)


def test_a_real_model_reads_a_real_file_from_the_first_start(screen, ollama, project, tmp_path):
    (project / "notes.txt").write_text("The secret word is marmalade.\n")
    env = {"OLLAMA_HOST": ollama.url}
    with tuppence(screen, tmp_path, env, project) as user:
        user.click("Use Ollama")
        user.ask("Read the file notes.txt")
        user.see("marmalade", seconds=100)
        wait_for(lambda: user.figures("Model calls")[-1] == "2", "the run to end")
        assert user.figures("Model calls") == ["0", "1", "2"]
        assert user.figures("Tool calls") == ["0", "1"]
        assert len(user.figures("Input tokens")) == 3
        texts = {it[0] for seen in user.history for it in seen}
        assert len(texts & set(FRAMES)) >= 3
        assert "calling model…" in texts
        user.quit()
    with tuppence(screen, tmp_path, env) as user:
        user.see("marmalade")
        user.quit()


def test_a_key_reaches_a_real_keyring_and_comes_back_in_a_header(screen, secret_service, server, project):
    home = secret_service.home / "tuppence"
    home.mkdir()
    (home / "config.toml").write_text(lab_config(server))
    env = secret_service.env | {"TUPPENCE_HOME": str(home), "OLLAMA_HOST": server.url}
    server.key = "sk-real-0123456789"
    server.script("Let in.")
    with tuppence(screen, secret_service.home, env, project) as user:
        user.click("Settings")
        screen.focus(screen.window("Tuppence settings"))
        user.click("Key")
        screen.type(server.key)
        user.click("Test and save")
        user.see("••••6789")
    assert secret_service.stored() == {("tuppence", "lab/Default"): server.key}
    with tuppence(screen, secret_service.home, env, project) as user:
        user.ask("Hello")
        user.see("Let in.")
        user.quit()
    assert server.requests[0].headers["authorization"] == f"Bearer {server.key}"
    files = [path for path in secret_service.home.rglob("*") if path.is_file()]
    assert not [path for path in files if server.key.encode() in path.read_bytes()]
