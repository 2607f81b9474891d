"""A link that one command lays in the project shows the next one nothing of where it leads."""

import sys

import pytest

from tests.workspace.conftest import works
from tuppence.workspace.sandbox import secret_files

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can show a file in another's place."),
]

VENV = "mkdir -p .venv/etc && touch .venv/pyvenv.cfg"


@pytest.fixture(autouse=True)
def _notes(desk):
    desk.add("../Documents/notes", "PLUM_MODE=plum\n")


async def shows_nothing(desk, path):
    assert "plum" not in (await desk.run(f"cat {path} ~/Documents/notes")).text.lower()
    assert "plum" in (await desk.outside(f"cat {path}")).text


@pytest.mark.parametrize("name", [".env", ".npmrc", ".venv/pip.conf", ".venv/etc/npmrc"])
async def test_in_the_place_of_a_settings_file(desk, name):
    await works(desk, f"{VENV} && ln -s ~/Documents/notes {name}")
    await shows_nothing(desk, name)


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "PYTHONPATH", "SSL_CERT_DIR"])
async def test_in_the_place_of_a_folder_that_a_variable_names(desk, monkeypatch, variable):
    monkeypatch.setenv(variable, str(desk.project / "tools"))
    await works(desk, "ln -s ~/Documents tools")
    await shows_nothing(desk, "tools/notes")


async def test_laid_by_a_job_just_before_the_file_is_read(desk, monkeypatch):
    file, read = desk.add(".env", "A=1\n"), secret_files._harmless_form

    def swap_and_read(*arguments):
        file.unlink()
        file.symlink_to(desk.home / "Documents/notes")
        return read(*arguments)

    monkeypatch.setattr(secret_files, "_harmless_form", swap_and_read)
    assert "plum" not in (await desk.run("cat .env ~/Documents/notes")).text.lower()
    assert "plum" in file.read_text()


async def test_a_lock_file_elsewhere_brings_none_of_its_packages(desk, monkeypatch):
    monkeypatch.delenv("GOMODCACHE", raising=False)
    monkeypatch.delenv("GOPATH", raising=False)
    cached = "go/pkg/mod/cache/download/lab.example/plum/@v/v1.0.0.zip"
    desk.add(f"../{cached}")
    lock = desk.add("../Documents/go.sum", "lab.example/plum v1.0.0 h1:a\n")
    await works(desk, f"ln -s {lock} go.sum")
    await works(desk, f"test ! -e ~/{cached} && rm go.sum")
    desk.add("go.sum", lock.read_text())
    await works(desk, f"test -e ~/{cached}")
