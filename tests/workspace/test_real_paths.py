import itertools
import os
import sys

import pytest

from tuppence.workspace.disk.pinning import real_path


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_the_quick_way_resolves_a_path_as_python_does(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    links = {"near": "folder", "far": tmp_path / "file", "broken": "missing", "loop": "loop"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    names = "folder", "file", "pipe", "missing", "..", ".", "", *links
    for parts in itertools.product(names, repeat=3):
        path = "/".join([str(tmp_path), *parts])
        assert real_path(path) == os.path.realpath(path)
