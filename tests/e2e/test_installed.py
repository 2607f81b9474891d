"""An installed or bundled Tuppence, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.parts.package_index import serving, write
from tests.e2e.parts.processes import Unavailable, running, scratch_env, wait_for
from tests.e2e.real_projects import flask_with_pip
from tests.e2e.user import tuppence
from tests.fakes.clouds import MODELS, set_up
from tests.fakes.pdfs import pdf
from tests.fakes.tls import secure_server
from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tuppence.workspace.sandbox.choice import sandbox_problem

PROGRAM = os.environ.get("TUPPENCE_PROGRAM")
pytestmark = pytest.mark.skipif(
    not PROGRAM, reason="set TUPPENCE_PROGRAM to an installed or bundled tuppence"
)
needs_linux_sandbox = pytest.mark.skipif(
    sys.platform != "linux" or bool(sandbox_problem()), reason="It needs Linux's sandbox."
)
IDENTITY = "[user]\nname = Ada\nemail = ada@example.org\n"


def test_its_window_completes_a_task_with_a_stored_key_and_a_listed_price(
    screen, secret_service, server, project
):
    (home := secret_service.home / "tuppence").mkdir()
    config = lab_config(server).replace("lab/m", "lab/gpt-4.1")
    (home / "config.toml").write_text(f'default_mode = "auto"\n{config}')
    env = secret_service.env | {"TUPPENCE_HOME": str(home), "OLLAMA_HOST": server.url}
    server.key = "sk-real-0123456789"
    with tuppence(screen, secret_service.home, env, project) as user:
        user.add_key(server.key)
    edit = call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}])
    server.script(Answer(calls=[call("grep", pattern="alp"), edit]), "Done:\n\n```python\nprint(1)\n```")
    env = scratch_env(secret_service.home) | screen.env | env

    def calls():
        return json.loads(subprocess.check_output([PROGRAM, "usage", "--json"], env=env))["calls"]

    with running([PROGRAM, project], env=env, cwd=project, stderr=subprocess.PIPE) as process:
        screen.focus(screen.window("Tuppence"))
        screen.type("Change it")
        screen.press("Return")
        wait_for(lambda: len(calls()) == 2, "both calls")
        screen.press("ctrl+q")
        assert process.wait(10) == 0
        assert "Traceback" not in process.stderr.read()
    assert (project / "a.txt").read_text() == "beta\n"
    assert {it["cost_basis"] for it in calls()} == {"priced"}


def test_it_draws_an_icon_as_the_checkout_does(screen, tmp_path, server, project):
    (tmp_path / "config.toml").write_text(lab_config(server))
    env = scratch_env(tmp_path) | screen.env | {"TUPPENCE_HOME": str(tmp_path), "OLLAMA_HOST": server.url}
    with tuppence(screen, tmp_path, env, project) as user:

        def drawn():
            _, x, y = user.see("Right pane")[0]
            place = x - user.window.x, y - user.window.y
            pixels = screen.pixels_around(user.window, *place)
            return len(set(pixels)) > 2 and (place, pixels)

        place, icon = wait_for(drawn, "the checkout's icon")
        user.quit()
    with running([PROGRAM, project], env=env, cwd=project):
        wait_for(lambda: screen.pixels_around(screen.window("Tuppence"), *place) == icon, "the same icon")


def test_in_a_terminal_it_edits_runs_a_command_and_undoes_both(tmp_path, server, project):
    config = lab_config(server).replace("lab/m", "lab/gpt-4.1")
    (tmp_path / "config.toml").write_text(f'{config}\n[permission]\nshell = "allow"\nedit = "allow"\n')
    edit = call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}])
    server.script(Answer(calls=[edit, call("shell", command=r"printf %s 'a\\b' > b.txt")]), "Done ✓")
    env = scratch_env(tmp_path) | {"TUPPENCE_HOME": str(tmp_path), "OLLAMA_HOST": server.url}

    def run(*arguments):
        return subprocess.check_output([PROGRAM, *arguments], env=env, cwd=project, encoding="utf-8")

    assert run("run", "--mode", "auto", "Change it") == "Done ✓\n"
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["beta\n", r"a\\b"]
    first = json.loads(run("usage", "--json"))["calls"][0]
    assert first["cost_basis"] == "priced"
    run("undo", "--chat", first["chat"])
    assert {path.name: path.read_text() for path in project.iterdir()} == {"a.txt": "alpha\n"}


def test_it_speaks_tls_and_checks_certificates(tmp_path, project):
    server, certificate = secure_server(tmp_path)
    server.script("Hello")
    (tmp_path / "config.toml").write_text(lab_config(server))

    def run(**more):
        env = scratch_env(tmp_path) | {"TUPPENCE_HOME": str(tmp_path)} | more
        return subprocess.run([PROGRAM, "run", "Hi"], env=env, cwd=project, capture_output=True, text=True)

    with server:
        assert "is not trusted" in run().stderr
        assert run(SSL_CERT_FILE=str(certificate)).stdout == "Hello\n"


def test_its_commands_get_the_users_environment_and_not_the_bundles(tmp_path, server, project):
    (tmp_path / "config.toml").write_text(lab_config(server))
    command = "env > seen; sh -c 'git --version' && python3 -c 'import ssl' && touch worked"
    server.script(Answer(calls=[call("shell", command=command)]), "Done.")
    env = scratch_env(tmp_path) | {
        "TUPPENCE_HOME": str(tmp_path),
        "OLLAMA_HOST": server.url,
        "LD_LIBRARY_PATH": "/opt/mine",
        "PATH": os.defpath,
    }
    done = subprocess.run(
        [PROGRAM, "run", "--mode", "auto", "Go"], env=env, cwd=project, capture_output=True, text=True
    )
    if "nobody can be asked" in done.stderr:
        pytest.skip("Without a sandbox, no command runs unasked.")
    seen = (project / "seen").read_text().splitlines()
    assert [it for it in seen if it.startswith(("LD_LIBRARY", "_PYI", "PYTHONHOME", "QT_PLUGIN"))] == [
        "LD_LIBRARY_PATH=/opt/mine"
    ]
    assert (project / "worked").exists()


def results_of(calls, home, server, project, *options):
    """What the model is told of each call."""
    (home / "config.toml").write_text(lab_config(server))
    server.script(*(Answer(calls=[it]) for it in calls), "Done.")
    env = scratch_env(home) | {"TUPPENCE_HOME": str(home), "OLLAMA_HOST": server.url}
    subprocess.run([PROGRAM, "run", "--mode", "auto", *options, "Go"], env=env, cwd=project, check=True)
    return [it["content"] for it in server.requests[-1].body["messages"] if it["role"] == "tool"]


@needs_linux_sandbox
def test_it_installs_a_package_passes_a_check_and_commits(tmp_path, server):
    home = tmp_path / "home"
    with serving(tmp_path / "index", "127.0.0.2") as index:
        try:
            task = flask_with_pip(index)
        except Unavailable as reason:
            pytest.skip(str(reason))
        write(home, task.settings | {".gitconfig": IDENTITY, "diary.txt": "Dear diary"})
        write(home, {"tuppence/config.toml": lab_config(server)})
        write(project := home / "shop", task.files | {"test_app.py": task.feature["test_app.py"]})
        env = scratch_env(home) | task.env | {"TUPPENCE_HOME": str(home / "tuppence")}

        def run(*command):
            return subprocess.check_output(command, cwd=project, env=env, text=True)

        run("sh", "-c", "git init -b main && git add . && git commit -m Begin")
        steps = [
            [call("shell", command=f"test ! -e ~/diary.txt && {task.install}")],
            [call("read", path="app.py")],
            [call("write", path="app.py", content=task.feature["app.py"])],
            [call("shell", command="git add -A && git commit -m 'Add a slug'")],
        ]
        server.script(*(Answer("", it) for it in steps), "It is committed.")
        options = "--json", "--mode", "auto", "--allow-host", index.host, "--check", task.test
        result = json.loads(run(PROGRAM, "run", *options, "Add a slug").splitlines()[-1])
    assert any(it.endswith(task.download) for it in index.served)
    assert (result["outcome"], result["check"]) == ("done", "passed")
    assert run("git", "log", "--format=%an: %s") == "Ada: Add a slug\nAda: Begin\n"
    assert set(run("git", "diff", "--name-only", "HEAD~").split()) == {"app.py", *task.committed}
    assert run("git", "status", "--porcelain") == ""


@needs_linux_sandbox
def test_its_commands_share_a_loopback_pass_the_proxy_and_commit(tmp_path, server, project):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=project, env=scratch_env(tmp_path), text=True)

    git("init")
    write(project, {".env": "PORT=8123\nTOKEN=plum-value\n"})
    write(tmp_path, {"site/b.txt": "bravo", ".gitconfig": IDENTITY})
    with serving(tmp_path / "site", "127.0.0.2") as site:
        calls = [
            call("shell", command=f"curl -fsSO {site.url}/b.txt && cat .env"),
            call("shell", command="/usr/bin/python3 -m http.server -b 127.0.0.1 8123", background=True),
            call(
                "shell",
                command="curl -fsS --retry 20 --retry-delay 1 --retry-connrefused 127.0.0.1:8123/b.txt",
            ),
            call("shell", command="git add -A && git commit -m Fetch"),
        ]
        fetched, _, probed, _ = results_of(calls, tmp_path, server, project, "--allow-host", site.host)
    assert "PORT=8123\nTOKEN=tuppencestandin" in fetched
    assert "bravo" in probed
    assert git("log", "--format=%s", "--name-only").split() == ["Fetch", "a.txt", "b.txt"]


def test_it_reads_a_pdf_and_finds_syntax_errors(tmp_path, server, project):
    write(project, {"terms.pdf": pdf("Payment is due in May")})
    names = "a.py", "a.js", "a.ts", "a.tsx", "a.go", "a.rs", "a.sh", "a.json", "a.toml"
    calls = [
        call("read", path="terms.pdf"),
        *(call("write", path=it, content="x = f(1, {\n") for it in names),
    ]
    read, *written = results_of(calls, tmp_path, server, project)
    assert "Payment is due in May" in read
    assert [name for name, it in zip(names, written, strict=True) if "syntax error" not in it] == []


def test_it_signs_in_to_each_cloud(config, server, sign_ins, project):
    for cloud, model in MODELS.items():
        set_up(config, server, cloud)
        server.script("Hello")
        said = subprocess.check_output([PROGRAM, "run", "--model", model, "Hi"], cwd=project, text=True)
        assert (said, sign_ins.number_in(server.requests[-1])) == ("Hello\n", sign_ins.issued)


def test_it_takes_less_than_450_mib_outside_the_checkout():
    beside = Path(PROGRAM).resolve().parent
    folder = beside if (beside / "_internal").is_dir() else beside.parent
    assert list(folder.rglob("tuppence.svg")), "The program runs from a checkout."
    # As `du` counts it, in whole blocks.
    statuses = (it.lstat() for it in folder.rglob("*"))
    mib = sum(max(it.st_size, getattr(it, "st_blocks", 0) * 512) for it in statuses) / 2**20
    print(f"{mib:.0f} MiB")
    assert mib < 450
