"""Lets a test meet file modes as an ordinary user does, even when root runs it."""

import asyncio
import ctypes
import inspect
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import wraps

import pytest

OVERRIDES = 1, 2, 3  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER
PR_CAPBSET_DROP, VERSION_3 = 24, 0x20080522


def bound_by_modes(test):
    """Run the test on a thread of its own. On Linux, only that thread and what it starts lose root's overrides."""

    def run(arguments):
        if os.name != "posix" or (os.geteuid() == 0 and sys.platform != "linux"):
            pytest.skip("Modes do not bind this user.")
        if os.geteuid() == 0:
            drop_overrides()
        if inspect.iscoroutine(result := test(**arguments)):
            asyncio.run(result)

    @wraps(test)
    def bound(**arguments):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(run, arguments).result()

    return bound


def drop_overrides():
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(VERSION_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    for capability in OVERRIDES:
        assert libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0  # or a child would get it back
        for index in range(3):  # effective, permitted, inheritable
            sets[index] &= ~(1 << capability)
    assert libc.capset(header, sets) == 0
