import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[1] / "packaging"


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for uv is a shell script.")
def test_only_our_own_install_is_pointed_at_our_environment(tmp_path):
    (uv := tmp_path / "uv").write_text('#!/bin/sh\necho "$UV_PROJECT_ENVIRONMENT"\n')
    uv.chmod(0o755)
    script = "import bootstrap, os; bootstrap.install_python_packages(); print(os.getenv('UV_PROJECT_ENVIRONMENT'))"
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=PACKAGING, env=environment, capture_output=True, text=True
    )
    assert (done.stderr.strip(), done.stdout) == (str(PACKAGING.parent / ".venv"), "None\n")
