import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.waiting import until
from tests.workspace.conftest import PYTHON
from tuppence.core.errors import ToolError
from tuppence.core.secrets import placeholder
from tuppence.workspace.permissions.permissions import Decision
from tuppence.workspace.processes import environment, scratch
from tuppence.workspace.sandbox import choice
from tuppence.workspace.shell import launcher, output

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Processes are observed through /proc.")

KEY = "sk-made-up-0123456789abcdef"
TREE = "sh -c 'sleep 90 & wait' & (setsid sleep 90 &); env -i setsid sleep 90 & trap '' TERM; sleep 90"


def saved(result):
    return Path(re.search(r"grep on (\S+)", result.text)[1])


async def test_a_command_gives_both_streams_and_its_status(run, desk):
    result = await run("cat; pwd; echo oops >&2; exit 3")
    assert result.text == f"{desk.project}\noops\n[Exit 3.]"
    assert result.failed
    assert re.fullmatch(r"exit 3 · (sandboxed|no sandbox) · \d+\.\d s", result.summary)
    assert not desk.shell.jobs


async def test_output_shows_while_the_command_runs(run, desk):
    running = asyncio.ensure_future(run("printf 'one ..'; until [ -e go ]; do sleep 0.01; done; echo . two"))
    await until(lambda: "".join(desk.live) == "one ..")
    desk.add("go")
    await running
    assert "".join(desk.live) == "one ... two\n"


async def test_a_background_child_becomes_a_job_that_can_be_stopped(run, desk):
    result = await run("sleep 40 & echo up")
    assert result.text.startswith("up\n[Exit 0. Job 1 is running")
    await run("true")
    assert desk.sleepers()
    await desk.shell.jobs[0].stop()
    await until(lambda: not desk.shell.jobs)
    assert not desk.sleepers()


async def test_a_job_saves_its_later_output_and_leaves_the_list_when_it_ends(run, desk):
    result = await run("(until [ -e go ]; do sleep 0.01; done; echo later) &")
    assert len(desk.shell.jobs) == 1
    desk.add("go")
    await until(lambda: not desk.shell.jobs)
    assert saved(result).read_text() == "later\n"


async def test_a_daemon_is_a_job_too_and_ends_with_the_chat(run, desk):
    result = await run("(setsid sleep 90 >/dev/null 2>&1 &)")
    assert len(desk.shell.jobs) == 1
    await until(desk.sleepers)
    await desk.shell.close()
    assert not desk.sleepers()
    assert not saved(result).parent.parent.exists()


async def test_stop_ends_the_whole_tree_and_nothing_else(run, desk):
    await run("sleep 90 &")
    earlier = await until(desk.sleepers)
    running = asyncio.ensure_future(run(TREE))
    await until(lambda: len(desk.sleepers()) == 5)
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled()
    assert desk.sleepers() == earlier


async def test_a_timeout_ends_the_tree_and_keeps_the_output(run, desk):
    result = await run(f"printf begun; {TREE}", timeout=1)
    assert result.text.startswith("begun\n")
    assert "[Timed out." in result.text
    assert result.failed
    assert (desk.sleepers(), desk.shell.jobs) == ([], [])


async def test_a_command_stopped_before_it_starts_never_runs(desk):
    (desk.home / ".profile").write_text("touch ~/reading; until [ -e ~/go ]; do sleep 0.01; done")
    running = asyncio.ensure_future(desk.outside("touch ran"))
    await until((desk.home / "reading").exists)
    running.cancel()
    await asyncio.wait([running])
    (desk.home / "go").touch()
    assert (await desk.outside("sleep 0.1; ls")).text == "[Exit 0.]"


@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.usefixtures("sandbox")
async def test_jobs_and_files_go_when_tuppence_is_killed(desk, sandboxed):
    script = f"""
import asyncio, pathlib
from tuppence.workspace.shell.jobs import Shell
async def main():
    shell = Shell(pathlib.Path({str(desk.project)!r}))
    done = await shell.run("sleep 90 &", sandboxed={sandboxed}, timeout=9, most_bytes=9, progress=print)
    print(done.saved.parent.parent, flush=True)
    await asyncio.sleep(90)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as tuppence:
        try:
            folder = Path(tuppence.stdout.readline().strip())
            assert folder.name.startswith("tuppence-")
            await until(desk.sleepers)
        finally:
            tuppence.kill()
    await until(lambda: not desk.sleepers() and not folder.exists())


@pytest.mark.parametrize(
    "command",
    ["read answer </dev/tty", "git init -q; git -c user.name=a -c user.email=a@b commit --allow-empty"],
)
async def test_a_command_that_wants_a_terminal_fails_with_a_hint(run, command):
    result = await run(command)
    assert result.summary.startswith("exit 1")
    assert "There is no terminal" in result.text


async def test_the_model_gets_both_ends_and_reads_the_rest_without_asking(run, desk):
    result = await run("seq 20000")
    assert len(result.text) < 10_300
    head, first, last, tail = re.search(r"(\d+)\n\[….*lines (\d+)-(\d+)\]\n(\d+)", result.text).groups()
    assert (int(head) + 1, int(tail) - 1) == (int(first), int(last))
    assert result.text.startswith("1\n2\n")
    assert "\n20000\n" in result.text
    for tool, arguments in (("read", {"offset": 9999, "limit": 1}), ("grep", {"pattern": "^9999$"})):
        action = await desk.prepare(tool, path=str(saved(result)), **arguments)
        assert desk.permissions.judge(action.accesses).decision is Decision.ALLOW
        assert "9999\n" in (await action.run()).text + "\n"
    desk.set_rules(output_bytes=2_000)
    assert len((await run("seq 20000")).text) < 2_300


async def test_a_flood_fills_neither_the_disk_nor_the_window(desk):
    result = await desk.outside("yes | head -c 30000000; head -c 3000000 /dev/zero | tr '\\0' x; echo END")
    assert "xEND\n" in result.text
    assert saved(result).stat().st_size < output.MOST_SAVED_BYTES + 20_000
    assert saved(result).read_bytes().endswith(b"xEND\n")
    assert max(map(len, desk.live)) < output.MOST_NEWS + 10


async def test_old_output_is_removed(desk, monkeypatch):
    monkeypatch.setattr(scratch, "OUTPUTS_KEPT", 2)
    paths = [saved(await desk.outside("seq 9000")) for _ in range(4)]
    assert [path.exists() for path in paths] == [False, False, True, True]


async def test_keys_are_in_no_environment_and_no_output(run, desk, monkeypatch):
    desk.secrets.append(KEY)
    monkeypatch.setenv("MY_COPY", f"Bearer {KEY}")
    (desk.home / ".profile").write_text("export OPENAI_API_KEY=never-seen-before PLAIN=kept")
    variables = (await run("env | grep -E '^(MY_COPY|OPENAI_API_KEY|PLAIN)='")).text
    assert variables == "PLAIN=kept\n[Exit 0.]"
    result = await run(f"printf {KEY[:12]}; sleep 0.2; echo {KEY[12:]}; sleep 0.1; seq 9000")
    for text in (result.text, "".join(desk.live), saved(result).read_text()):
        assert placeholder(KEY) in text
        assert KEY[:12] not in text


async def test_tools_on_the_login_path_are_found(run, desk, monkeypatch):
    desk.add("../bin/ls", "#!/bin/sh\necho mine").chmod(0o755)
    (desk.home / ".profile").write_text('echo Welcome; echo x >>~/logins; PATH="$HOME/bin:$PATH"')
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert [(await run("ls")).text for _ in range(2)] == ["mine\n[Exit 0.]"] * 2
    assert (desk.home / "logins").read_text() == "x\n"


async def test_a_login_shell_that_hangs_is_given_up(desk, monkeypatch):
    monkeypatch.setattr(environment, "LOGIN_SECONDS", 0.2)
    (desk.home / ".profile").write_text("cd ~/shop; sleep 90")
    assert not (await desk.outside("ls")).failed
    await until(lambda: not desk.sleepers())


async def test_children_get_the_environment_from_before_the_bundle(run, desk, monkeypatch):
    bundle = str(desk.home / "bundle")
    monkeypatch.setattr(sys, "_MEIPASS", bundle, raising=False)
    for name, value in {
        "LD_LIBRARY_PATH": f"{bundle}:/opt/mine",
        "LD_LIBRARY_PATH_ORIG": "/opt/mine",
        "PYTHONHOME": bundle,
        "QT_PLUGIN_PATH": f"{bundle}/plugins",
        "_PYI_ARCHIVE_FILE": "tuppence",
        "PATH": f"{bundle}/bin:{os.environ['PATH']}",
    }.items():
        monkeypatch.setenv(name, value)
    result = await run(f"{PYTHON} -c pass && env | grep -E '{bundle}|^LD_LIBRARY|^_PYI'")
    assert result.text == "LD_LIBRARY_PATH=/opt/mine\n[Exit 0.]"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"command": "a\0b"}, "NUL"),
        ({"command": "x" * 200_000}, "over 100 KB"),
        ({"command": "ls", "timeout": 120_000}, "in seconds"),
    ],
)
async def test_a_call_that_cannot_run_says_why(desk, arguments, complaint):
    with pytest.raises(ToolError, match=complaint):
        await desk.run(**arguments)


@pytest.mark.parametrize(
    ("program", "advice"), [(None, "apt install bubblewrap"), ("/bin/false", "user namespaces")]
)
async def test_without_a_working_sandbox_a_command_asks(desk, monkeypatch, program, advice):
    monkeypatch.setattr(choice, "_program", lambda: program)
    assert advice in desk.shell.sandbox_problem()
    action = await desk.prepare("shell", command="make")
    assert not action.accesses[0].sandboxed
    assert desk.permissions.judge(action.accesses).decision is Decision.ASK


def test_a_project_that_holds_the_home_folder_has_no_sandbox(desk):
    desk.open(desk.home)
    assert "smaller folder" in desk.shell.sandbox_problem()


@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.usefixtures("sandbox")
def test_a_command_cannot_read_the_terminal_that_tuppence_has(desk, sandboxed):
    script = f"""
import asyncio, os, pathlib
from tuppence.workspace.shell.jobs import Shell
os.login_tty(os.openpty()[1])
open("/dev/tty").close()
async def main():
    shell = Shell(pathlib.Path({str(desk.project)!r}))
    command = "read line </dev/tty || read line || touch failed"
    await shell.run(command, sandboxed={sandboxed}, timeout=9, most_bytes=9, progress=len)
    await shell.close()
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (desk.project / "failed").exists()


def test_a_command_passed_by_a_variable_arrives_whole():
    text, variables = "a\\\\b 'é' \"*\" $HOME\n" * 1_000, {"PATH": os.defpath}
    script = launcher.by_variable(f"cat <<'END'\n{text}END\nprintenv TUPPENCE_SCRIPT; exit 3", variables)
    done = subprocess.run(["bash", "-c", script], env=variables, capture_output=True)
    assert (done.stdout.decode(), done.returncode) == (text, 3)
