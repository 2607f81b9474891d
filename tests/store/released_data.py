"""A data folder that the released version wrote."""

import re
import zipfile
from pathlib import Path

import pytest

EDITING, FORK, BATCH = "cbc620eec1227", "c5a4b1f67b1eb", "cfd16283d3cb3"


@pytest.fixture(name="released")
def released_folder(home, project, server):
    with zipfile.ZipFile(Path(__file__).parent / "released" / "data.zip") as archive:
        for name in (it for it in archive.namelist() if not it.endswith("/")):
            top, _, rest = name.partition("/")
            path = {"home": home, "shop": project}[top] / rest
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.read(name))
    config = home / "config.toml"
    config.write_text(re.sub(r"http://[\d.:]+", server.url, config.read_text()))
