"""A screen, a model server and scratch homes. All that is measured runs in a process of its own."""

import compileall
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

from tests.benchmarks import samples
from tests.e2e.parts import screen
from tests.e2e.parts.processes import scratch_env
from tests.fakes.server import FakeServer
from tests.harness import lab_config

_ROOT = Path(__file__).parents[2]
_OWN_PRICE, _TABLE_PRICE = "lab/m", "lab/gpt-4.1"


class Bench:
    def __init__(self, scratch, display, server):
        self.server = server
        self.project = scratch / "shop"
        self.project.mkdir()
        self.started = 0.0  # when the latest process did, by a clock that all processes share
        self._scratch = scratch
        self._home = scratch / "tuppence"
        self._env = scratch_env(scratch) | display.env
        self._env |= {
            "TUPPENCE_HOME": str(self._home),
            "OLLAMA_HOST": server.url,
            "PYTHONPATH": f"{_ROOT}:{_ROOT / 'gui'}",
        }

    def empty_project(self):
        shutil.rmtree(self.project)
        self.project.mkdir()

    def window(self, scene, *arguments, reopen=False, price_table=False, database=None):
        """Start `tuppence FOLDER`, or `tuppence` alone, and give what a scene from `inside` returns."""
        self._renew_home(price_table)
        if database:
            shutil.copy(database, self._home / "tuppence.db")
        folder = [] if reopen else [self.project]
        return self._inside("real_window", scene, json.dumps(arguments), *folder)

    def with_ledger(self, calls):
        """A database with the stored chats and that many calls."""
        folder = shutil.copytree(self._stored_chats, self._scratch / f"ledger-{calls}")
        return samples.store_calls(folder / "tuppence.db", calls)

    def bare_window(self, scene):
        return self._inside("bare_window", scene)

    def run(self, *options, price_table=False, folder=None):
        self._renew_home(price_table)
        program = Path(sys.executable).with_name("tuppence")
        self._process(program, "run", "--mode", "auto", *options, "Go", folder=folder)

    def command(self, *words):
        """What a program prints, and the milliseconds that it takes. Tuppence's home is kept."""
        return self._process(*words), self.since_start(time.perf_counter())

    def bare_http(self, bodies, stop_after=0):
        """Post each body and read its answer; or give the time that stopping the first takes."""
        path = self._scratch / "bodies"
        path.write_bytes(b"\n".join(bodies))
        return self._inside("bare_http", f"{self.server.url}/v1/chat/completions", path, stop_after)

    def since_start(self, moment):
        return (moment - self.started) * 1000

    @cached_property
    def _stored_chats(self):
        return samples.store_chats(self._scratch / "stored", self.project, _OWN_PRICE)

    def _renew_home(self, price_table):
        for prices in self._home.glob("prices-*.cache"):  # made once in a home's life
            shutil.copy(prices, self._stored_chats)
        shutil.rmtree(self._home, ignore_errors=True)
        shutil.copytree(self._stored_chats, self._home)
        config = lab_config(self.server).replace(_OWN_PRICE, _TABLE_PRICE if price_table else _OWN_PRICE)
        (self._home / "config.toml").write_text(
            f'default_mode = "auto"\nmax_iterations = 1000\nsummarise_at = 0\n{config}[budget]\nrun = 1000\n'
        )

    def _inside(self, module, *arguments):
        return json.loads(
            self._process(sys.executable, "-m", f"tests.benchmarks.inside.{module}", *arguments)
        )

    def _process(self, *command, folder=None):
        self.started = time.perf_counter()
        done = subprocess.run(
            [*map(str, command)],
            cwd=folder or self.project,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{command} ended with status {done.returncode}:\n{done.stderr}"
        return done.stdout


@contextlib.contextmanager
def start():
    compileall.compile_dir(_ROOT / "gui", quiet=1)
    with (
        tempfile.TemporaryDirectory(prefix="tuppence-bench-") as scratch,
        screen.start(Path(scratch)) as display,
        FakeServer() as server,
    ):
        yield Bench(Path(scratch), display, server)
