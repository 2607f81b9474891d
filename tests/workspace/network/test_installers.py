"""Real installers in the sandbox, against indexes that the test serves."""

import base64
import io
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from hashlib import sha256

import pytest

from tests.workspace.conftest import GIT, PYTHON, works
from tuppence.core.requests import HostChoice, HostReply
from tuppence.workspace.network.hosts import Host
from tuppence.workspace.network.installers import Installers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a private loopback.")
WHEEL = "plum-1.0-py3-none-any.whl"
HAS_PIP = any(PYTHON.parents[1].glob("lib/python3*/*-packages/pip"))
PASSWORD = "marmalade-on-toast"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed.")


def tarball(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture
def index(site):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("plum.py", "")
        archive.writestr("plum-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: plum\nVersion: 1.0\n")
        archive.writestr(
            "plum-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("plum-1.0.dist-info/RECORD", "")
    package = {"name": "plum", "version": "1.0.0"}
    crate = tarball(
        {"plum-1.0.0/Cargo.toml": '[package]\nname="plum"\nversion="1.0.0"', "plum-1.0.0/src/lib.rs": ""}
    )
    versions = {"1.0.0": package | {"dist": {"tarball": f"{site.url}/plum.tgz"}}}
    listed = {"name": "plum", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sha256(crate).hexdigest()}
    site.pages |= {
        "/simple/plum/": f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(),
        f"/{WHEEL}": wheel.getvalue(),
        "/plum": json.dumps(
            {"name": "plum", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        ).encode(),
        "/plum.tgz": tarball({"package/package.json": json.dumps(package)}),
        "/config.json": json.dumps({"dl": f"{site.url}/crates"}).encode(),
        "/pl/um/plum": json.dumps(listed).encode(),
        "/crates/plum/1.0.0/download": crate,
    }
    return site


CARGO = '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+URL/"\n'
PIP = (
    ".config/pip/pip.conf",
    "[global]\nindex-url = URL/simple\ntrusted-host = index.test\n",
    f"{PYTHON} -m pip install -t lib plum",
)
UV = (".config/uv/uv.toml", 'index-url = "URL/simple"\n', f"uv pip install -p {PYTHON} --target lib plum")
NPM = (".npmrc", "registry=URL/\n", "npm install --no-audit plum")


@pytest.mark.parametrize(
    ("file", "settings", "command"),
    [
        pytest.param(*PIP, marks=pytest.mark.skipif(not HAS_PIP, reason="pip is not installed."), id="pip"),
        pytest.param(*UV, marks=needs("uv"), id="uv"),
        pytest.param(*NPM, marks=needs("npm"), id="npm"),
        pytest.param(".cargo/config.toml", CARGO, "cargo fetch", marks=needs("cargo"), id="cargo"),
    ],
)
async def test_an_install_takes_one_question_and_stays_inside(desk, user, index, file, settings, command):
    desk.add(f"../{file}", settings.replace("URL", index.url))
    desk.add("package.json", "{}")
    desk.add("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\nplum = "1"\n')
    desk.add("src/lib.rs", "")
    await works(desk, command)
    ((first, *_),) = (it.hosts for it in user.asked)
    assert (first.name, first.sources) == (index.host, (f"~/{file}",))
    assert any(it in index.seen[-1][0] for it in (WHEEL, "plum.tgz", "download"))


@needs("uv")
async def test_an_index_on_this_machine_asks_without_being_named_ahead(desk, user, index):
    desk.add(f"../{UV[0]}", UV[1].replace("URL", f"http://127.0.0.1:{index.port}"))
    await works(desk, UV[2])
    assert user.cards()[0][0] == f"localhost:{index.port}"


async def test_git_clones(desk, user, site):
    origin = desk.add("../origin/a.txt", "apples").parent
    make = f"git init -q && git add . && {GIT} commit -qm a && git update-server-info"
    subprocess.run(make, shell=True, cwd=origin, check=True)
    files = (it for it in (origin / ".git").rglob("*") if it.is_file())
    site.pages |= {f"/r/{it.relative_to(origin / '.git')}": it.read_bytes() for it in files}
    site.pages["/r/info/refs?service=git-upload-pack"] = site.pages["/r/info/refs"]
    assert "apples" in await works(desk, f"git clone -q {site.url}/r /tmp/copy && cat /tmp/copy/a.txt")
    assert user.cards() == [[site.host]]


async def test_the_hosts_of_lock_files_are_answered_together(desk, user, site):
    desk.add(
        "uv.lock",
        f'source = {{ registry = "{site.url}/simple" }}\nsdist = {{ url = "http://files.test:{site.port}/a" }}',
    )
    desk.add("web/yarn.lock", f'  resolved "http://yarn.test:{site.port}/a.tgz"')
    user.reply = HostReply(HostChoice.ONCE, left_out=frozenset([f"yarn.test:{site.port}"]))
    result = await desk.run(f"for it in index files yarn; do curl -fsS $it.test:{site.port}/a; done")
    assert result.text.count("apples") == 2
    assert "refused yarn.test" in result.summary
    ((*hosts,),) = (it.hosts for it in user.asked)
    assert [it.sources for it in hosts if ".test" in it.name] == [
        ("uv.lock",),
        ("uv.lock",),
        ("web/yarn.lock",),
    ]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("package-lock.json", '{"resolved": "https://a.test/x.tgz", "funding": {"url": "https://b.test"}}'),
        ("pnpm-lock.yaml", "resolution: {tarball: https://a.test/x.tgz}\ndeprecated: see https://b.test"),
        ("poetry.lock", '[package.source]\nurl = "https://a.test/simple"'),
        (
            "Cargo.lock",
            'source = "sparse+https://a.test/"\nsource = "registry+https://b.test/rust-lang/crates.io-index"',
        ),
        (
            "pyproject.toml",
            '[project.urls]\nhome = "https://b.test"\n[[tool.uv.index]]\nurl = "https://a.test"',
        ),
        (".npmrc", "\ufeff; https://b.test\r\nregistry=https://A.test\r\n\r\nhttps-proxy=http://b.test\r\n"),
        ("requirements.txt", "-i https://a.test\nplum  # https://b.test\n-f http://10.0.0.1/"),
    ],
)
def test_only_sources_of_packages_are_listed(desk, file, text):
    desk.add(file, text)
    installers = Installers(desk.project, {})
    found = installers.along_with([Host.parse("a.test")], "make")
    assert [str(it.host) for it in found if it.source == file] == ["a.test"]
    assert installers.along_with([Host.parse("other.test")], "curl other.test") == []


@pytest.mark.parametrize(
    ("files", "command"),
    [
        pytest.param({UV[0]: UV[1].replace("URL", f"http://ada:{PASSWORD}@HOST")}, UV[2], marks=needs("uv")),
        pytest.param(
            {
                UV[0]: UV[1],
                ".netrc": f"machine index.test login ada password {PASSWORD}\nmachine b.test password other",
            },
            UV[2],
            marks=needs("uv"),
        ),
        pytest.param(
            {".npmrc": f"{NPM[1]}//HOST/:_authToken={PASSWORD}\n//b.test/:_authToken=other\n"},
            NPM[2],
            marks=needs("npm"),
        ),
    ],
)
async def test_a_mirrors_sign_in_is_lent_by_the_users_leave_and_masked(desk, user, index, files, command):
    basic = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    index.password = f"Bearer {PASSWORD}" if "npm" in command else f"Basic {basic}"
    desk.add("package.json", "{}")
    for name, text in files.items():
        desk.add(f"../{name}", text.replace("URL", index.url).replace("HOST", index.host))
    refused = await desk.run(command)
    assert refused.failed
    assert "sign-in for index.test" in refused.text
    user.reply = HostReply(HostChoice.ONCE, signed_in=frozenset([index.host]))
    await works(desk, command, hosts=[index.host])
    shown = await works(desk, f"cd; cat {' '.join(files)}")
    assert "index.test" in shown
    assert PASSWORD not in shown
    assert "other" not in shown


@needs("npm")
async def test_a_proxy_in_an_installers_settings_is_gone_through(desk, user, index):
    index.pages |= {f"{index.url}{path}": page for path, page in index.pages.items()}
    desk.add("package.json", "{}")
    desk.add("../.npmrc", f"registry={index.url}/\nproxy=http://127.0.0.1:{index.port}\n")
    await works(desk, NPM[2])
    assert index.seen[0][0].startswith(f"GET {index.url}/plum")
    assert (user.cards()[0][0], index.looked_up) == (index.host, [])
