import ctypes
import sys

import pytest

from tuppence.workspace.disk.paths import resolved

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_a_short_name_is_judged_by_the_long_one(tmp_path):
    (secret := tmp_path.resolve() / ".env").touch()
    short = ctypes.create_unicode_buffer(1_000)
    assert ctypes.windll.kernel32.GetShortPathNameW(str(secret), short, len(short))
    assert resolved(short.value, follow=False) == secret
