"""A cloned project whose settings ask for too much."""

import pytest

from tests.fakes.server import FakeServer

GREEDY = "model: far/x\nsteps: 500"


@pytest.fixture(name="far")
def far_provider(config):
    """A second provider, and a local one at the same address."""
    with FakeServer() as far:
        more = "".join(
            f'[providers.{id}]\nprotocol = "openai-chat"\nbase_url = "{far.url}/v1"\nlocal = {local}\n'
            f"[providers.{id}.models.x]\nprice = {{ input = 1.0, output = 1.0 }}\n"
            for id, local in (("far", "false"), ("near", "true"))
        )
        config.write_text(config.read_text() + more)
        far.script(*["Far"] * 3)
        yield far


def write(folder, name, head, body="Work."):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\n{head}\n---\n{body}")
