"""A package index on loopback for pip, uv, npm and cargo, with the real Flask and Vite.

python -m tests.e2e.parts.package_index   # fetches them; the tests do so too when they are missing
"""

import base64
import contextlib
import hashlib
import json
import shutil
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.e2e.parts.fetching import cached, run_fetcher
from tests.e2e.parts.processes import require

WHEELS = [
    "flask==3.1.2",
    "python-slugify==8.0.4",
    "pytest==8.4.2",
    "colorama==0.4.6",
]  # uv locks for Windows too
NODE_PACKAGES = ["vite@6.3.5", "ms@2.1.3"]
CRATE = {
    "Cargo.toml": '[package]\nname = "shout"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn shout(text: &str) -> String { text.to_uppercase() }\n",
}


class Index(ThreadingHTTPServer):
    """It holds nothing until a test adds its installer's packages."""

    request_queue_size = 128

    def __init__(self, folder, address):
        super().__init__((address, 0), partial(_Handler, directory=folder))
        self.folder, self.served = folder, []
        self.host = f"{address}:{self.server_port}"
        self.url = f"http://{self.host}"

    def add_wheels(self):
        for wheel in wheels().glob("*.whl"):
            name = wheel.name.partition("-")[0].lower().replace("_", "-")
            write(self.folder / "simple" / name, {wheel.name: wheel.read_bytes()})

    def add_node_packages(self):
        packages = {}
        for archive in node_packages().glob("*.tgz"):
            content, about = archive.read_bytes(), json.loads(archive.with_suffix(".json").read_bytes())
            about["dist"] = {
                "tarball": f"{self.url}/npm/-/{archive.name}",
                "integrity": f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}",
            }
            package = packages.setdefault(about["name"], {"name": about["name"], "versions": {}})
            package["versions"][about["version"]] = about
            package["dist-tags"] = {"latest": about["version"]}
            write(self.folder / "npm", {f"-/{archive.name}": content, about["name"]: json.dumps(package)})

    def add_crate(self):
        crates = self.folder / "crates"
        write(source := crates / "source", CRATE)
        with tarfile.open(archive := crates / "shout-1.0.0.crate", "w:gz") as tar:
            tar.add(source, archive.stem)
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        entry = {"name": "shout", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
        config = {"dl": f"{self.url}/crates/{{crate}}-{{version}}.crate"}
        write(crates, {"config.json": json.dumps(config), "sh/ou/shout": json.dumps(entry)})


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        self.server.served.append(self.path)


@contextlib.contextmanager
def serving(folder, address):
    with Index(folder, address) as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def wheels():
    def fetch(scratch, into):
        run_fetcher(sys.executable, "-m", "venv", scratch)
        run_fetcher(scratch / "bin/pip", "download", "--only-binary", ":all:", "--dest", into, *WHEELS)

    return cached("index", [sys.implementation.cache_tag, *WHEELS], fetch)


def node_packages():
    def fetch(scratch, into):
        run_fetcher("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", scratch, *NODE_PACKAGES)
        names = json.loads((scratch / "package-lock.json").read_bytes())["packages"]
        # The lock file also names the builds for other systems, which are not installed.
        for number, folder in enumerate(scratch / it for it in names if it and (scratch / it).is_dir()):
            shutil.copy(folder / "package.json", into / f"{number}.json")
            with tarfile.open(into / f"{number}.tgz", "w:gz", compresslevel=1) as tar:
                tar.add(folder, "package")

    require("npm", "npm")
    return cached("index", NODE_PACKAGES, fetch)


if __name__ == "__main__":
    print(wheels(), node_packages())
