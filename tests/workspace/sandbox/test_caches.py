"""Caches last, belong to one project, and leave the user's own as they are."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from tests.workspace.conftest import PYTHON, denied, works
from tuppence.workspace.sandbox.caches.store import CacheStore
from tuppence.workspace.shell.jobs import Shell

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows a cache in its usual place."),
]


@pytest.fixture(autouse=True)
def usual_places(desk, monkeypatch):
    for name in ("CARGO_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "UV_CACHE_DIR", "GOPATH", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)


async def in_a_new_chat(desk, project, command):
    shell = Shell(project, [desk.own], caches=CacheStore(desk.own).folder_for(project))
    try:
        return await shell.run(command, sandboxed=True, timeout=30, most_bytes=999, progress=len)
    finally:
        await shell.close()


@pytest.mark.parametrize(
    "place", [".cache/pip", ".npm", ".cargo/registry", "go/pkg/mod", ".local/share/pnpm/store", ".yarn/berry"]
)
async def test_a_cache_lasts_between_chats_and_belongs_to_its_project(desk, place):
    users = desk.add(f"../{place}/a", "the user's")
    (other := desk.home / "other").mkdir()
    await in_a_new_chat(desk, desk.project, f"mkdir -p ~/{place}; echo kept >~/{place}/a")
    assert (await in_a_new_chat(desk, desk.project, f"cat ~/{place}/a")).text == "kept\n"
    assert "No such file" in (await in_a_new_chat(desk, other, f"cat ~/{place}/a")).text
    assert users.read_text() == "the user's"


async def test_a_cache_that_a_variable_moves_is_private_too(desk, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(desk.home / "big/uv"))
    await works(desk, "echo kept >$UV_CACHE_DIR/a")
    assert "kept" in await works(desk, "cat $UV_CACHE_DIR/a")
    assert not (desk.home / "big").exists()


async def test_clearing_removes_read_only_folders_and_follows_no_link(desk):
    mine, store = desk.add("../Documents/a"), CacheStore(desk.own)
    fill = "cd ~/.cache; mkdir m; printf 12345 >m/a; chmod 555 m; ln -s ~/Documents link"
    await in_a_new_chat(desk, desk.project, fill)
    assert (store.size(), store.size(desk.project), store.size(desk.home)) == (5, 5, 0)
    store.clear()
    assert (store.size(), mine.exists()) == (0, True)
    assert (await in_a_new_chat(desk, desk.project, "ls ~/.cache")).text == ""


@pytest.mark.parametrize("tool", ["ms-playwright", "node/corepack"])
async def test_no_mount_point_lies_behind_a_link_in_a_cache(desk, tool):
    first = tool.partition("/")[0]
    await works(desk, f"ln -s ~/shop ~/.cache/{first}")
    desk.add(f"../.cache/{tool}/a", "shown")
    assert "shown" in await works(desk, f"cat ~/.cache/{tool}/a && ! test -L ~/.cache/{first}")
    await denied(desk, f"mv ~/.cache/{first} ~/.cache/moved", "busy")
    assert not [*desk.project.iterdir()]


@pytest.mark.parametrize("name", [".venv/lib/python3/site-packages/a/b.py", "web/node_modules/.pnpm/a/b.js"])
async def test_a_write_to_a_package_does_not_reach_the_cache_that_it_is_linked_to(desk, name):
    cached = desk.add("../.cache/uv/b", "sound\n")
    cached.chmod(0o755)
    for installed in (desk.project / name, desk.project / f"{name}.later"):
        installed.parent.mkdir(parents=True, exist_ok=True)
        os.link(cached, installed)
        assert "sound\nmore" in await works(
            desk, f"test -x {installed} && echo more >>{installed}; cat {installed}"
        )
    assert cached.read_text() == "sound\n"


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed.")
async def test_uv_runs_a_synced_project_with_no_network(desk):
    with zipfile.ZipFile(wheel := desk.home / "plum-1-py3-none-any.whl", "w") as archive:
        archive.writestr("plum.py", "print('ripe')")
        archive.writestr("plum-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plum\nVersion: 1\n")
        archive.writestr(
            "plum-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("plum-1.dist-info/RECORD", "")
    desk.add("pyproject.toml", '[project]\nname = "shop"\nversion = "1"\n[tool.uv]\nno-index = true\n')
    shutil.move(wheel, desk.project)
    subprocess.run(["uv", "add", "-q", "--python", PYTHON, wheel.name], cwd=desk.project, check=True)
    [cached] = desk.home.glob(".cache/uv/archive*/*/plum.py")
    text = await works(desk, "uv run python -m plum && echo >>$(ls .venv/lib/*/site-packages/plum.py)")
    assert "ripe" in text
    assert cached.read_text() == "print('ripe')"


@pytest.mark.skipif(not shutil.which("cargo"), reason="Rust is not installed.")
async def test_cargo_builds_with_crates_that_the_user_has_fetched(desk):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    desk.add("../plum-1.0.0/Cargo.toml", manifest.format("plum"))
    desk.add("../plum-1.0.0/src/lib.rs", "pub const SIZE: u8 = 3;")
    (crate := desk.home / "index/plum/1.0.0/download").parent.mkdir(parents=True)
    with tarfile.open(crate, "w:gz") as archive:
        archive.add(desk.home / "plum-1.0.0", "plum-1.0.0")
    checksum = hashlib.sha256(crate.read_bytes()).hexdigest()
    entry = {"name": "plum", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    desk.add("../index/pl/um/plum", json.dumps(entry))
    desk.add(
        "Cargo.toml", manifest.format("shop") + '[dependencies]\nplum = { version = "1", registry = "lab" }'
    )
    desk.add("src/lib.rs", "#[test]\nfn size() { assert_eq!(plum::SIZE, 3); }\n")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=desk.home / "index")
    ) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        desk.add("../index/config.json", json.dumps({"dl": url}))
        desk.add("../.cargo/config.toml", f'[registries.lab]\nindex = "sparse+{url}/"\n')
        subprocess.run(["cargo", "fetch", "-q"], cwd=desk.project, check=True)
        server.shutdown()
    assert "1 passed" in await works(desk, "cargo test --lib && rm -r ~/.cargo/registry/cache")
    assert [*desk.home.glob(".cargo/registry/cache/*/plum-1.0.0.crate")]


async def test_only_what_a_lock_file_names_is_copied_and_never_through_a_link(desk):
    for module in ("example.org/!plum", "example.org/other", "linked.org/a"):
        desk.add(f"../go/pkg/mod/cache/download/{module}/@v/v1.0.0.zip")
    await works(
        desk, f"cd ~/go/pkg/mod; mkdir -p cache/download; ln -s {desk.project} cache/download/linked.org"
    )
    desk.add("api/go.sum", "example.org/Plum v1.0.0 h1:a=\nlinked.org/a v1.0.0 h1:a=\n")
    found = await works(desk, "cd ~/go/pkg/mod/cache/download; find . -type f")
    assert found == "./example.org/!plum/@v/v1.0.0.zip\n[Exit 0.]"
    assert os.listdir(desk.project) == ["api"]


async def test_an_edit_to_a_package_does_not_reach_the_cache_either(desk):
    cached = desk.add("../.cache/uv/b", "sound\n")
    (installed := desk.project / "node_modules/b.txt").parent.mkdir()
    os.link(cached, installed)
    await (await desk.prepare("edit", path=str(installed), edits=[{"old": "sound", "new": "odd"}])).run(len)
    assert (cached.read_text(), installed.read_text()) == ("sound\n", "odd\n")
