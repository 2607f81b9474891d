import subprocess

import pytest


def outside(folder, script):
    """As in the user's terminal."""
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


@pytest.fixture
def git(desk):
    (desk.home / ".gitconfig").write_text("[user]\nname = A\nemail = a@b\n[init]\ndefaultBranch = main\n")
    desk.add("a.txt", "one\n")
    outside(desk.project, "git init -q; git add -A; git commit -qm First")
    yield lambda script: outside(desk.project, script)
    outside(desk.project, "git fsck --strict")
