"""Real test runners, installed in the home folder as their version managers do it."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workspace.conftest import PYTHON, denied, works
from tests.workspace.sandbox.programs import on_path, program

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="The messages are those of Linux."),
]


def install(source, target):
    """By hard links where the disk allows, since a toolchain is large."""
    target.parent.mkdir(parents=True, exist_ok=True)
    is_near = os.stat(source).st_dev == os.stat(target.parent).st_dev and os.access(source, os.W_OK)
    subprocess.run(["cp", "-al" if is_near else "-a", source, target], check=True)


async def rest_is_hidden(desk):
    desk.add("../Documents/taxes.txt")
    await denied(desk, "cat ~/Documents/taxes.txt", "No such file")


async def test_pytest_works_from_pyenv(desk, monkeypatch):
    version = desk.home / ".pyenv/versions/3"
    subprocess.run([PYTHON, "-m", "venv", "--copies", "--without-pip", version], check=True)
    [packages] = version.glob("lib/*/site-packages")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in importlib.metadata.files(name):
            if file.suffix != ".pyc" and ".." not in file.parts:
                (packages / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), packages / file)
    shim = program(desk.home / ".pyenv/shims/pytest", f'exec {version}/bin/python -m pytest "$@"')
    monkeypatch.delenv("PYENV_ROOT", raising=False)
    on_path(monkeypatch, shim.parent, PYTHON.parent)
    desk.add("test_it.py", f"import pytest\ndef test_it():\n    assert '{version}' in pytest.__file__\n")
    assert "1 passed" in await works(desk, "pytest")
    await rest_is_hidden(desk)


@pytest.mark.skipif(not shutil.which("pyenv"), reason="pyenv is not installed.")
async def test_an_install_through_pyenvs_pip_succeeds(desk, monkeypatch):
    real, root = Path(shutil.which("pyenv")).resolve().parents[1], desk.home / ".pyenv"
    for part in ("libexec", "pyenv.d"):
        shutil.copytree(real / part, root / part)
    program(root / "versions/3/bin/pip", "echo Installed")
    shim = program(root / "shims/pip", f'exec {root}/libexec/pyenv exec pip "$@"')
    monkeypatch.setenv("PYENV_ROOT", str(root))
    monkeypatch.setenv("PYENV_VERSION", "3")
    monkeypatch.setenv("PYENV_DIR", str(desk.home / "Documents"))  # as when a shim has started Tuppence
    on_path(monkeypatch, shim.parent)
    assert await works(desk, "pip install --target vendor plum") == "Installed\n[Exit 0.]"
    await denied(desk, "touch ~/.pyenv/shims/python", "Read-only")


@pytest.mark.skipif(not shutil.which("rustup"), reason="rustup is not installed.")
async def test_cargo_test_works_from_rustup(desk, monkeypatch):
    found = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True)
    toolchain = Path(found.stdout.strip())
    install(toolchain, desk.home / ".rustup/toolchains" / toolchain.name)
    desk.add("../.rustup/settings.toml", f'version = "12"\ndefault_toolchain = "{toolchain.name}"\n')
    install(Path(shutil.which("rustup")).resolve(), rustup := desk.home / ".cargo/bin/rustup")
    for name in ("cargo", "rustc", "rustdoc"):
        rustup.with_name(name).symlink_to("rustup")
    for name in ("CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.delenv(name)
    on_path(monkeypatch, rustup.parent)
    desk.add("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    desk.add(
        "src/lib.rs", f'#[test]\nfn at_home() {{ assert!(env!("CARGO").starts_with("{desk.home}")); }}\n'
    )
    assert "1 passed" in await works(desk, "cargo test")
    await rest_is_hidden(desk)
