import shutil
import subprocess
import sys
from pathlib import Path

from tests.e2e.parts.processes import scratch_env
from tests.harness import lab_config
from tuppence.llm.models.providers import BUILT_IN, Protocol, Provider

ROOT = Path(__file__).parents[3]
TRIAL_CLIENT = """
from tuppence.llm.clients.openai_chat import ChatClient

class TrialClient(ChatClient):
    headers = {"x-protocol": "trial"}
"""
TRIAL_LINE = '    TRIAL = "trial", "Trial", "trial:TrialClient", "max_tokens"\n'


async def test_a_new_provider_is_one_entry(lab, server, monkeypatch):
    entry = Provider("trial", "Trial", Protocol.OPENAI_CHAT, f"{server.url}/v1", key_variables=("TRIAL_KEY",))
    monkeypatch.setitem(BUILT_IN, "trial", entry)
    monkeypatch.setenv("TRIAL_KEY", "trial-secret")
    server.script("Hi")
    await lab.send(model="trial/m")
    assert server.requests[0].headers["authorization"] == "Bearer trial-secret"
    assert lab.chat.messages[-1].text == "Hi"


def test_a_new_protocol_is_one_file_and_one_line(server, tmp_path):
    package = shutil.copytree(ROOT / "gui/tuppence", tmp_path / "gui/tuppence")
    shutil.copytree(ROOT / "resources", package / "resources")
    (package / "llm/clients/trial.py").write_text(TRIAL_CLIENT)
    providers = package / "llm/models/providers.py"
    providers.write_text(providers.read_text().replace("    OLLAMA = ", TRIAL_LINE + "    OLLAMA = "))
    for folder in ("settings", "project"):
        (tmp_path / folder).mkdir()
    (tmp_path / "settings/config.toml").write_text(lab_config(server, "trial"))
    env = scratch_env(tmp_path) | {
        "PYTHONPATH": str(package.parent),
        "TUPPENCE_HOME": str(tmp_path / "settings"),
    }
    server.script("Hi")
    command = [sys.executable, "-m", "tuppence", "run", "Hello"]
    done = subprocess.run(
        command, env=env, cwd=tmp_path / "project", input="", capture_output=True, text=True
    )
    assert done.stdout.strip() == "Hi", done.stderr
    assert server.requests[0].headers["x-protocol"] == "trial"
