import inspect
import os

import pytest
import qasync
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if inspect.iscoroutinefunction(item.function) and "qapp" not in item.fixturenames:
            item.fixturenames.insert(0, "qapp")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run each coroutine test on the qasync loop, as the window runs the agent."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    qasync.run(test(**{name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}))
    return True
