import sys

import pytest

from tests.workspace.undo.conftest import tree
from tuppence.workspace.undo.restoring import restore


@pytest.mark.skipif(sys.platform == "win32", reason="no sandbox")
@pytest.mark.parametrize("script", ["echo 2 > d/a", "rm d/a", "echo 2 > d/b", "chmod 700 d/a", "mkdir d/e"])
def test_undo_changes_nothing_through_a_link_laid_after_its_check(desk, tmp_path, monkeypatch, script):
    desk.sh("mkdir d; echo 1 > d/a")
    desk.commands(script)
    desk.sh(f"cp -a d '{tmp_path}/outside'")
    before, check = tree(tmp_path / "outside"), restore._check_way

    def swap_after(path):
        check(path)
        desk.sh(f"mv d aside; ln -s '{tmp_path}/outside' d")

    monkeypatch.setattr(restore, "_check_way", swap_after)
    desk.undo()
    assert (desk.project / "d").is_symlink()
    assert tree(tmp_path / "outside") == before
