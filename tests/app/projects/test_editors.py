import os
import sys

import pytest

from tests.waiting import until
from tuppence.app.projects import editors
from tuppence.app.projects.editors import EditorError, open_in_editor

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-in editors are shell scripts")


@pytest.fixture
def install(tmp_path, project, monkeypatch):
    """Puts a program that records its arguments on the PATH, and returns the record."""
    folders = [project / "bin", tmp_path / "bin"]
    monkeypatch.setattr(editors, "child_environment", lambda _: {"PATH": os.pathsep.join(map(str, folders))})

    def install(name, in_project=False):
        program = folders[not in_project] / name
        program.parent.mkdir(exist_ok=True)
        program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.got"\n')
        program.chmod(0o755)
        return program.with_suffix(".got")

    return install


@pytest.mark.parametrize(
    ("command", "expected"),
    [("", "--goto\nFILE:7\n"), ("code", "FILE\n"), ("code -l {line} 'a b'", "-l\n7\na b\nFILE\n")],
)
async def test_the_path_arrives_as_one_argument(install, project, command, expected):
    ours, theirs, file = install("code"), install("code", in_project=True), project / "-a $(b); {line}.py"
    open_in_editor(command, file, 7, [project], ())
    assert await until(lambda: ours.exists() and ours.read_text()) == expected.replace("FILE", str(file))
    assert not theirs.exists()


@pytest.mark.parametrize("command", ["", "code", "bin/code", "PROJECT/bin/code", "linked", "{file}", "'open"])
def test_a_program_of_the_project_is_never_the_editor(install, project, command, monkeypatch):
    install("code", in_project=True)
    install("other").with_name("linked").symlink_to(project / "bin/code")
    monkeypatch.chdir(project)
    with pytest.raises(EditorError, match="in Settings"):
        open_in_editor(command.replace("PROJECT", str(project)), project / "bin/code", 1, [project], ())
