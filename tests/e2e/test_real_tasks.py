"""Whole tasks in the sandbox with real installers: add a dependency, serve, probe, test and commit."""

import shutil
import subprocess
import sys

import httpx
import pytest

from tests.cli.running import TUPPENCE
from tests.e2e import real_projects
from tests.e2e.parts.package_index import serving, write
from tests.e2e.parts.processes import Unavailable, require, scratch_env, wait_for
from tests.e2e.user import tuppence
from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or bool(sandbox_problem()), reason="A command can listen only in Linux's sandbox"
)

THROUGH_THE_PROXY = "127.0.0.2"  # to a command, this is a host like any other
ON_THIS_MACHINE = "127.0.0.1"
PROBE = "curl -fsS --retry 30 --retry-delay 1 --retry-connrefused http://localhost:{0.port}{0.page}"


def sandboxed(command, **options):
    """The command fails if it sees a file of the home folder, as it would outside the sandbox."""
    return call("shell", command=f"test ! -e ~/diary.txt && {command}", **options)


class Scene:
    """A user's home with a project in it, and a model that knows what to do there."""

    def __init__(self, home, server, index, make_task):
        try:
            require("curl", "curl")
            self.task = task = make_task(index)
        except Unavailable as reason:
            pytest.skip(str(reason))
        self.project, self._server, self._index = home / "shop", server, index
        self.env = scratch_env(home) | task.env
        self.env |= {"TUPPENCE_HOME": str(home / "tuppence"), "OLLAMA_HOST": server.url}
        write(home, task.settings | {"diary.txt": "Dear diary"})
        write(home, {".gitconfig": "[user]\nname = Ada\nemail = ada@example.org\n"})
        write(home, {"tuppence/config.toml": f'default_mode = "auto"\n{lab_config(server)}'})
        write(self.project, task.files | {".env": "SECRET_KEY=4f9c2b7e1d8a6035\n"})
        self.git("init", "-b", "main"), self.git("add", "."), self.git("commit", "-m", "Begin")
        steps = [
            [sandboxed(task.install)],
            [call("read", path=it) for it in task.feature if it in task.files],
            [call("write", path=path, content=text) for path, text in task.feature.items()],
            [sandboxed(task.serve, background=True)],
            [sandboxed(PROBE.format(task))],
            [sandboxed(task.test)],
            [sandboxed("git add -A && git commit -m 'Add the feature'")],
        ]
        server.script(*(Answer("", it) for it in steps), "It is committed.")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.project, env=self.env, text=True)

    def results(self):
        return [it["content"] for it in self._server.requests[-1].body["messages"] if it["role"] == "tool"]

    def check(self):
        task, results = self.task, self.results()
        installed, *_, started, probed, tested, committed = results
        for result in (installed, probed, tested, committed):
            assert "[Exit 0." in result, "\n\n".join(results)
        assert any(it.endswith(task.download) for it in self._index.served)
        assert "hardlink" not in installed
        assert "Job 1 is running" in started
        assert task.reply in probed
        assert task.passed in tested
        assert self.git("log", "--format=%an: %s") == "Ada: Add the feature\nAda: Begin\n"
        assert set(self.git("diff", "--name-only", "HEAD~").split()) == {*task.feature, *task.committed}
        assert self.git("status", "--porcelain") == ""

    def run(self, *options):
        command = [*TUPPENCE, "run", "--mode", "auto", *options, "Add the feature"]
        return subprocess.run(command, cwd=self.project, env=self.env, capture_output=True, text=True)


@pytest.mark.parametrize(
    "make_task",
    [real_projects.flask_with_pip, real_projects.vite, real_projects.cargo],
    ids=lambda it: it.__name__,
)
def test_a_task_needs_only_its_index_to_be_allowed(make_task, server, tmp_path):
    with serving(tmp_path / "index", THROUGH_THE_PROXY) as index:
        scene = Scene(tmp_path / "home", server, index, make_task)
        done = scene.run("--allow-host", index.host)
    assert done.returncode == 0, done.stderr
    scene.check()


def test_without_that_the_index_is_not_reached(server, tmp_path):
    with serving(tmp_path / "index", THROUGH_THE_PROXY) as index:
        scene = Scene(tmp_path / "home", server, index, real_projects.vite)
        install = server.answers.popleft()
        server.answers.clear()
        server.script(install, "It was refused.")
        scene.run()
    assert f"--allow-host {index.host}" in scene.results()[0]
    assert index.served == []


def test_in_the_window_a_task_takes_one_answer_and_its_server_opens_from_a_chip(screen, server, tmp_path):
    home, opened = tmp_path / "home", tmp_path / "opened"
    write(home, {"bin/xdg-open": f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n'})
    (home / "bin/xdg-open").chmod(0o755)
    with serving(tmp_path / "index", ON_THIS_MACHINE) as index:
        make_task = real_projects.flask_with_uv if shutil.which("uv") else real_projects.flask_with_pip
        scene = Scene(home, server, index, make_task)
        env = scene.env | {"PATH": f"{home}/bin:{scene.env['PATH']}"}
        with tuppence(screen, home, env, scene.project) as user:
            user.ask("Add the feature")
            user.see(f"Let a command reach localhost:{index.server_port}?")
            assert index.served == []
            user.click("Allow once")
            user.see("It is committed.", seconds=100)  # a second question would have held it up
            scene.check()
            user.click(f"Open port {scene.task.port}")
            wait_for(opened.exists, "the browser to open")
            page = httpx.get(opened.read_text().strip().rstrip("/") + scene.task.page, trust_env=False)
            assert page.text == scene.task.reply
            assert not [it for seen in user.history for it in seen if "no sandbox" in it[0]]
            user.quit()
