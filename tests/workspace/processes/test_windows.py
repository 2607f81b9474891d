import os
import subprocess
import sys

import pytest

from tests.e2e.parts.processes import wait_for
from tuppence.workspace.processes.environment import find_program
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.shell.execution import Execution
from tuppence.workspace.shell.output import Capture

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

LEAVE_A_CHILD = """
import subprocess, sys
print("started", flush=True)
subprocess.Popen([sys.executable, "-c", "import time; file = open('held', 'w'); time.sleep(60)"])
sys.exit(3)
"""


def test_what_a_command_leaves_running_is_a_job_that_stop_ends(tmp_path):
    output = Capture(tmp_path / "out", [])
    execution = Execution(output, lambda _: None, lambda: True)
    execution.start(lambda: Launch([sys.executable, "-c", LEAVE_A_CHILD], tmp_path, dict(os.environ)))
    assert execution.exited.result(30) == (3, True)
    assert output.excerpt(100) == ("started\n", True)
    wait_for((tmp_path / "held").exists, "the child")
    with pytest.raises(PermissionError):  # Windows keeps a file that is open
        (tmp_path / "held").unlink()
    execution.stop()
    execution.ended.result(30)
    removal = ["cmd", "/c", "del", "held"]
    wait_for(lambda: subprocess.run(removal, cwd=tmp_path) and not (tmp_path / "held").exists(), "its end")


def test_a_program_is_never_taken_from_the_current_folder(tmp_path, project, monkeypatch):
    monkeypatch.chdir(project)
    for path in (project / "npx.cmd", tmp_path / "npx", tmp_path / "npx.cmd"):
        path.touch()
    for name in ("npx", "npx.cmd", str(tmp_path / "npx")):
        assert (tmp_path / "npx.cmd").samefile(find_program(name, {"PATH": f".;{tmp_path}"}))
