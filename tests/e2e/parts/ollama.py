"""A real Ollama with a small real model.

python -m tests.e2e.parts.ollama prepare   # once: fetches Ollama and the model (720 MB)
python -m tests.e2e.parts.ollama serve     # the tests' server, until Ctrl+C
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.e2e.parts.fetching import CACHE
from tests.e2e.parts.processes import Unavailable, reserved_port, running, scratch_env, wait_for

WEIGHTS = "HuggingFaceTB/SmolLM2-360M-Instruct"
CONDA_PREFIX = CACHE / "ollama"
STORE = CACHE / "models"
PREPARE = "run `.venv/bin/python -m tests.e2e.parts.ollama prepare` once (it downloads 720 MB)"

# top_k makes the choice of tokens greedy even on the endpoints that put in a temperature of their own.
PARAMETERS = {"temperature": 0, "top_k": 1, "repeat_penalty": 1, "num_predict": 80, "stop": ["<|im_end|>"]}
# Several threads spin while they wait for each other, which is many times slower on a busy machine.
PARAMETERS["num_thread"] = 1


@dataclass(frozen=True)
class Ollama:
    url: str
    tool_model = "smol-tools:latest"
    plain_model = "smol:latest"


def find_program():
    return shutil.which("ollama", path=os.pathsep.join([str(CONDA_PREFIX / "bin"), os.environ["PATH"]]))


@contextlib.contextmanager
def start(home):
    """Serve both models from a store in `home`, so that no test can change the cached one."""
    if not find_program():
        raise Unavailable(f"Ollama is not installed: {PREPARE}")
    if not STORE.exists():
        raise Unavailable(f"the test model is not on this machine: {PREPARE}")
    shutil.copytree(STORE / "manifests", home / "models/manifests")
    shutil.copytree(STORE / "blobs", home / "models/blobs", copy_function=os.symlink)
    with serving(home) as ollama:
        template = Path(__file__).with_name("tool-calls.gotmpl").read_text()
        for model, extra in ((ollama.tool_model, {"template": template}), (ollama.plain_model, {})):
            recipe = {"model": model, "from": ollama.plain_model, "parameters": PARAMETERS, "stream": False}
            response = httpx.post(
                f"{ollama.url}/api/create", json=recipe | extra, timeout=60, trust_env=False
            )
            assert response.is_success, response.text
        yield ollama


@contextlib.contextmanager
def serving(home):
    with reserved_port() as port, _serving_at(Ollama(f"http://127.0.0.1:{port}"), home) as ollama:
        yield ollama


@contextlib.contextmanager
def _serving_at(ollama, home):
    env = (
        scratch_env(home)
        | {
            "OLLAMA_HOST": ollama.url,
            "OLLAMA_MODELS": str(home / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": "8192",  # as Tuppence asks for, so that no protocol has the model loaded again
        }
    )
    log_path = home / "ollama.log"
    with (
        log_path.open("w") as log,
        running([find_program(), "serve"], env=env, stdout=log, stderr=log) as server,
    ):

        def answers():
            assert server.poll() is None, log_path.read_text()
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(ollama.url, trust_env=False).is_success

        wait_for(answers, "Ollama to answer")
        yield ollama


def install_program():
    if not shutil.which("micromamba"):
        raise Unavailable("Install Ollama, or micromamba to fetch it with, and try again.")
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", "-qy", "-p", CONDA_PREFIX, *channel, "ollama=*=cpu*"], check=True)


def import_model(home):
    import huggingface_hub

    weights = home / "weights"
    wanted = ["*.json", "merges.txt", "model.safetensors"]
    huggingface_hub.snapshot_download(
        WEIGHTS, local_dir=weights, allow_patterns=wanted, ignore_patterns="*/*"
    )
    (weights / "Modelfile").write_text("FROM .\n")
    with serving(home) as ollama:
        env = scratch_env(home) | {"OLLAMA_HOST": ollama.url}
        command = [find_program(), "create", ollama.plain_model]
        created = subprocess.run(command, cwd=weights, env=env, capture_output=True, text=True)
        assert created.returncode == 0, created.stderr
    # Renamed last, so that an interrupted import leaves no half-made store.
    (home / "models").rename(STORE)


def prepare(home):
    if not find_program():
        install_program()
    if not STORE.exists():
        import_model(home)
    print(f"Ollama and {WEIGHTS} are ready.")


def serve(home):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), start(home) as ollama:
        print(f"OLLAMA_HOST={ollama.url}\nModels: {ollama.tool_model}, {ollama.plain_model}", flush=True)
        signal.pause()


def main():
    commands = {"prepare": prepare, "serve": serve}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    command = commands[parser.parse_args().command]
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        try:
            command(Path(home))
        except Unavailable as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
