import sys

import pytest

COMPILE = f"{sys.executable} -m compileall -q -f"


def listed(desk):
    """What Review lists, and what Undo lists."""
    runs = desk.history.runs("a")
    return [
        [it.name for it in items]
        for items in (desk.history.changed_files(runs), desk.history.preview(runs).changed)
    ]


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", f"{COMPILE} ."),
        ("", f"{COMPILE} -b ."),
        ("mkdir __pycache__; touch __pycache__/notes", f"{COMPILE} ."),
        (f"git init -q; {COMPILE} -o 1 .; git add -f .", f"{COMPILE} ."),
    ],
)
def test_compiled_python_is_not_listed(desk, setup, command):
    desk.sh(f"echo x=1 > m.py; {setup}")
    before = set(desk.project.rglob("*.pyc"))
    desk.commands(f"echo x=22 > m.py; {command}")
    assert set(desk.project.rglob("*.pyc")) > before
    assert listed(desk) == [["m.py"], ["m.py"]]
    assert desk.undo() == {}
    assert desk.text("m.py") == "x=1\n"
    assert not (desk.project / "m.pyc").exists()


def test_a_tracked_file_is_listed_even_if_it_is_compiled(desk):
    desk.sh(f"echo x=1 > m.py; git init -q; {COMPILE} .; git add -f .")
    desk.commands(f"echo x=22 > m.py; {COMPILE} .")
    names = [f"__pycache__/m.{sys.implementation.cache_tag}.pyc", "m.py"]
    assert [sorted(it) for it in listed(desk)] == [names, names]


def test_compiled_python_without_its_source_is_listed(desk):
    desk.sh("echo only > mine.pyc")
    desk.commands("rm mine.pyc")
    assert listed(desk) == [["mine.pyc"], ["mine.pyc"]]
