"""A command changes only what undo can restore, or what a tool can make again."""

import os
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import pytest

from tests.workspace.undo.conftest import tree
from tests.workspace.undo.samples import NOISE
from tuppence.workspace.undo.scanning import scan

TAG = "echo 'Signature: 8a477f597d28d172789f06886806bc55' > {}/CACHEDIR.TAG".format
VENV = "mkdir -p {0}/bin {0}/lib/python3.12; echo 'home = /usr' > {0}/pyvenv.cfg; touch {0}/lib/python3.12/x".format
NPM = """mkdir -p node_modules/pad; echo {} > node_modules/pad/package.json
echo '{"packages": {"node_modules/pad": {}}}' > node_modules/.package-lock.json"""
CMAKE = "mkdir build; echo CMAKE_HOME_DIRECTORY:INTERNAL=$PWD{} > build/CMakeCache.txt; touch build/x".format
CONDA = """mkdir -p env/conda-meta env/lib; touch env/conda-meta/history env/lib/z
echo '{"files": ["lib/z"]}' > env/conda-meta/z.json"""
ROWS = "import sqlite3; db = sqlite3.connect('app.db', isolation_level=None); db.executescript('{}')".format


def uncovered(desk):
    desk.commands("true")
    return sorted(
        os.path.relpath(it.decode(), desk.project)
        for it in desk.history.tracked(desk.project).baseline.uncovered
    )


def test_ignored_files_survive_git_clean(desk):
    desk.sh(
        "git init; printf 'data/\n*.db\n' > .gitignore; git add .; mkdir data; echo 1 > data/rows.csv; echo 2 > x.db"
    )
    before = tree(desk.project)
    desk.commands("git clean -fdx")
    assert not (desk.project / "data").exists()
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_an_only_copy_that_was_moved_out_of_an_ignored_folder_and_edited_goes_back(desk):
    desk.sh("echo ignored > .gitignore; mkdir ignored; echo a > ignored/only.txt")
    before = tree(desk.project)
    desk.commands("mv ignored/only.txt . && sed -i s/a/b/ only.txt")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_a_large_file_comes_back_in_bounded_memory_and_a_sparse_one_sparse(desk):
    desk.sh(f"{NOISE(54_000_000, 'model.bin')}; cp model.bin ../twin; truncate -s 30M holes")
    tracemalloc.start()
    desk.commands("echo x > model.bin; rm holes")
    left, peak = desk.undo(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (left, peak < 10_000_000) == ({}, True)
    assert subprocess.run(["cmp", "model.bin", "../twin"], cwd=desk.project).returncode == 0
    holes = (desk.project / "holes").stat()
    assert (holes.st_size, holes.st_blocks < 100) == (30 << 20, True)


def test_a_file_that_outgrew_the_room_is_restored_and_can_be_redone(desk):
    desk.cap = 1_000_000
    desk.commands(NOISE(5_000_000, "a.txt"))
    after = tree(desk.project)
    assert (desk.undo(), desk.text("a.txt")) == ({}, "alpha\n")
    assert (desk.undo(redo=True), tree(desk.project)) == ({}, after)


@pytest.mark.parametrize(
    ("setup", "folder"),
    [
        (f"mkdir target; {TAG('target')}; touch target/x", "target"),
        (VENV(".venv"), ".venv"),
        (NPM, "node_modules"),
        (CMAKE(""), "build"),
        (CONDA, "env"),
        (f"touch m.py; {sys.executable} -m py_compile m.py", "__pycache__"),
        (f"{VENV('.')}; touch lib/mine.py", "lib/python3.12"),
        (f"{NPM}; touch node_modules/mine.js", "node_modules/pad"),
    ],
)
def test_a_tools_output_is_neither_copied_nor_kept_from_commands(desk, setup, folder):
    desk.sh(setup)
    assert uncovered(desk) == []
    desk.commands(f"rm -r {folder}")
    assert (desk.undo(), (desk.project / folder).exists()) == ({}, False)
    assert folder in desk.report.notes[-1]


@pytest.mark.parametrize(
    ("setup", "mine"),
    [
        *((f"mkdir {name}", f"{name}/mine") for name in ("node_modules", "target", "build", ".venv")),
        ("mkdir __pycache__", "__pycache__/mine.pyc"),
        ("mkdir data; echo cache > data/CACHEDIR.TAG", "data/mine"),
        (f"mkdir data; {TAG('data')}; touch -d 2040-01-01 data/CACHEDIR.TAG", "data/older"),
        (f"mkdir data; {TAG('.')}", "data/mine"),
        (VENV("."), "bin/mine"),
        (VENV("tools"), "tools/mine"),
        (VENV("tools"), "tools/lib/mine"),
        (f"{VENV('tools')}; {TAG('tools')}", "tools/mine"),
        (f"{NPM}; mkdir node_modules/own", "node_modules/own/package.json"),
        (CMAKE("/build"), "build/main.c"),
        (CONDA, "env/mine"),
        (f"git init; mkdir target; {TAG('target')}; touch target/kept; git add target/kept", "target/kept"),
        (f"git init; {NPM}; git add node_modules/pad", "node_modules/pad/package.json"),
    ],
)
def test_the_users_files_are_covered_whatever_their_folder_looks_like(desk, setup, mine):
    desk.sh(f"echo '*' > .gitignore; {setup.replace('git add', 'git add -f')}; echo my work > {mine}")
    desk.commands(f"rm -r {mine.split('/')[0]}")
    assert (desk.undo(), desk.text(mine)) == ({}, "my work\n")


def test_a_marker_that_a_command_plants_uncovers_nothing(desk):
    desk.sh("echo data > .gitignore; mkdir data; echo rows > data/x")
    desk.commands(TAG("data"))
    desk.sh("echo more > data/y")
    before = tree(desk.project)
    desk.commands("rm -r data")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_a_tools_folder_is_covered_once_git_tracks_something_in_it(desk):
    desk.sh(f"git init; mkdir target; {TAG('target')}; echo mine > target/x")
    desk.commands("true")
    desk.sh("git add target/x")
    desk.commands("rm -r target")
    assert (desk.undo(), desk.text("target/x")) == ({}, "mine\n")


def test_tracked_and_small_files_get_the_room_before_big_ignored_ones(desk):
    desk.cap = 10_000_000
    desk.sh(f"git init; echo '*.bin' > .gitignore; mkdir -p deep/er; {NOISE(3_500_000, 'a.bin')}")
    desk.sh(f"{NOISE(2_000_000, 'deep/er/tracked')}; git add deep; echo small > deep/er/small.bin")
    assert uncovered(desk) == ["a.bin"]
    desk.cap *= 2
    assert uncovered(desk) == []


def test_a_folder_that_there_was_no_time_for_is_named_as_one(desk, monkeypatch):
    desk.sh("mkdir data; touch data/1 data/2")
    monkeypatch.setattr(scan, "MOST_SECONDS", 0)
    assert uncovered(desk) == ["a.txt", "data"]
    monkeypatch.undo()
    assert uncovered(desk) == []
    assert (desk.undo(), desk.report.changed) == ({}, [])


def sql(desk, script, end="import os; os._exit(0)"):
    """Without a proper end, the rows stay in the write-ahead log."""
    (desk.project.parent / "sql.py").write_text(f"{ROWS(script)}; {end}")
    return f"{sys.executable} ../sql.py"


def rows(desk):
    with closing(sqlite3.connect(desk.project / "app.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [number for (number,) in database.execute("SELECT * FROM t")]


@pytest.fixture
def database(desk):
    desk.sh("echo 'app.db*' > .gitignore")
    desk.sh(sql(desk, "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)"))


@pytest.mark.parametrize("paths", [(), ["app.db"]])
@pytest.mark.parametrize("script", ["rm app.db*", "rm app.db", "delete", "delete and close"])
def test_a_database_comes_back_with_its_log(desk, database, script, paths):
    ends = {"delete": "import os; os._exit(0)", "delete and close": "db.close()"}
    desk.commands(sql(desk, "DELETE FROM t", ends[script]) if script in ends else script)
    assert (desk.undo(paths=paths), rows(desk)) == ({}, [1])


def test_no_part_of_a_database_is_restored_once_another_has_changed(desk, database):
    desk.commands(sql(desk, "INSERT INTO t VALUES (2)"))
    desk.sh(sql(desk, "PRAGMA wal_checkpoint(PASSIVE)"))
    assert "whole" in desk.undo()["app.db-wal"]
    assert rows(desk) == [1, 2]


def test_a_database_is_restored_only_once_no_program_has_it_open(desk, database):
    desk.commands(sql(desk, "INSERT INTO t VALUES (2)"))
    holder = sql(desk, "SELECT * FROM t", "print(flush=True); input(); import os; os._exit(0)").split()
    with subprocess.Popen(holder, cwd=desk.project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        assert "open" in desk.undo()["app.db-wal"]
        program.communicate(b"\n")
    assert (desk.undo(), rows(desk)) == ({}, [1])


@pytest.mark.parametrize(("writes", "expected"), [(1, []), (99, ["app.db", "app.db-wal"])])
def test_a_database_that_is_written_during_the_copy_is_read_again_or_not_covered(
    desk, database, monkeypatch, writes, expected
):
    read_state, left = scan.read_state, [*range(writes)]

    def and_write(path, *arguments):
        state = read_state(path, *arguments)
        if path.endswith(b"app.db") and left:
            desk.sh(sql(desk, f"INSERT INTO t VALUES ({left.pop() + 2}); PRAGMA wal_checkpoint(TRUNCATE)"))
        return state

    monkeypatch.setattr(scan, "read_state", and_write)
    with desk.run() as run:
        run.before_command(int)
        assert sorted(os.path.basename(it).decode() for it in run.tracked.baseline.uncovered) == expected
        desk.sh("" if expected else "rm app.db*")
    assert expected or (desk.undo(), rows(desk)) == ({}, [1, 2])
