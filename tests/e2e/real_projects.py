"""Small projects as their users have them, each with the steps by which a model adds a feature."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.e2e.parts.processes import Unavailable, require

_RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")


@dataclass
class Task:
    settings: dict  # files in the user's home folder
    files: dict  # those of the first commit
    install: str
    feature: dict  # the files that the model writes
    serve: str
    port: int
    page: str
    reply: str  # part of the page, which only the new dependency can give
    test: str
    passed: str  # part of the tests' output
    committed: set  # besides the feature
    download: str  # the end of an address that the index must have served
    env: dict = field(default_factory=dict)


_FLASK_APP = """from flask import Flask

app = Flask(__name__)
"""
_FLASK_FEATURE = {
    "app.py": f"""from slugify import slugify
{_FLASK_APP}

@app.get("/slug")
def slug():
    return slugify("Two Pence!")
""",
    "test_app.py": """from app import app


def test_slug():
    assert app.test_client().get("/slug").text == "two-pence"
""",
}


def _flask(index, settings, files, install, runner, committed):
    index.add_wheels()
    return Task(
        settings,
        files | {"app.py": _FLASK_APP, ".gitignore": ".env\n.venv/\n__pycache__/\n"},
        install,
        _FLASK_FEATURE,
        serve=f"{runner}flask run",
        port=5000,
        page="/slug",
        reply="two-pence",
        test=f"{runner}pytest -q",
        passed="1 passed",
        committed=committed,
        download="python_slugify-8.0.4-py2.py3-none-any.whl",
        env={"PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}"},  # the Python that the wheels are for
    )


def flask_with_pip(index):
    return _flask(
        index,
        {".config/pip/pip.conf": f"[global]\nindex-url = {index.url}/simple\n"},
        {"requirements.txt": "flask\npytest\n"},
        "echo python-slugify >> requirements.txt && python3 -m venv .venv && "
        ".venv/bin/pip install --no-compile -r requirements.txt",
        ".venv/bin/",
        {"requirements.txt"},
    )


def flask_with_uv(index):
    if not shutil.which("uv"):
        raise Unavailable("uv is not installed")
    about = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["flask", "pytest"]\n'
    return _flask(
        index,
        {".config/uv/uv.toml": f'[[index]]\nurl = "{index.url}/simple"\ndefault = true\n'},
        {"pyproject.toml": about},
        "uv add python-slugify",
        "uv run ",
        {"pyproject.toml", "uv.lock"},
    )


def vite(index):
    index.add_node_packages()
    scripts = {"dev": "vite", "test": "vite build && node --test"}
    about = {"name": "shop", "type": "module", "scripts": scripts, "devDependencies": {"vite": "^6"}}
    return Task(
        {".npmrc": f"registry={index.url}/npm/\n"},
        {
            "package.json": json.dumps(about),
            "index.html": '<script type="module" src="/main.js"></script>\n',
            "main.js": "",
            ".gitignore": ".env\nnode_modules\ndist\n",
        },
        install="npm install ms",
        feature={
            "main.js": 'import ms from "ms"\nexport const minute = ms("1m")\n',
            "main.test.js": 'import assert from "node:assert"\nimport { minute } from "./main.js"\n'
            "assert.equal(minute, 60000)\n",
        },
        serve="npm run dev",
        port=5173,
        page="/main.js",
        reply="/node_modules/.vite/deps/ms.js",
        test="npm test",
        passed="pass 1",
        committed={"package.json", "package-lock.json"},
        download=".tgz",
    )


_RUST_SERVER = r"""use std::io::{BufRead, BufReader, Write};

fn main() {
    for client in std::net::TcpListener::bind("127.0.0.1:8080").unwrap().incoming() {
        let mut client = client.unwrap();
        BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(client, "HTTP/1.0 200 OK\r\n\r\n{}", shout::shout("two pence")).unwrap();
    }
}

#[test]
fn shouts() {
    assert_eq!(shout::shout("a"), "A");
}
"""


def cargo(index):
    require("cargo", "cargo")
    version = subprocess.run(["cargo", "--version"], capture_output=True, text=True).stdout
    if [*map(int, re.findall(r"\d+", version)[:2])] < [1, 68]:
        raise Unavailable("A sparse index needs cargo 1.68 or later")
    index.add_crate()
    mirror = f'[source.mirror]\nregistry = "sparse+{index.url}/crates/"\n'
    return Task(
        {".cargo/config.toml": f'[source.crates-io]\nreplace-with = "mirror"\n{mirror}'},
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/main.rs": "fn main() {}\n",
            ".gitignore": ".env\n/target\n",
        },
        install="cargo add shout && cargo fetch",
        feature={"src/main.rs": _RUST_SERVER},
        serve="cargo run",
        port=8080,
        page="/",
        reply="TWO PENCE",
        test="cargo test",
        passed="1 passed",
        committed={"Cargo.toml", "Cargo.lock"},
        download="shout-1.0.0.crate",
        env={"RUSTUP_HOME": _RUSTUP},
    )
