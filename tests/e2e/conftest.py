import pytest

from tests.e2e.parts import mcp_servers as mcp_part
from tests.e2e.parts import ollama as ollama_part
from tests.e2e.parts import screen as screen_part
from tests.e2e.parts import secret_service as secret_service_part
from tests.e2e.parts.processes import Unavailable


def started(part, tmp_path_factory):
    try:
        with part.start(tmp_path_factory.mktemp("home")) as running:
            yield running
    except Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    yield from started(ollama_part, tmp_path_factory)


@pytest.fixture(scope="session")
def mcp_servers(tmp_path_factory):
    yield from started(mcp_part, tmp_path_factory)


@pytest.fixture
def screen(tmp_path_factory):
    yield from started(screen_part, tmp_path_factory)


@pytest.fixture
def secret_service(tmp_path_factory):
    yield from started(secret_service_part, tmp_path_factory)
