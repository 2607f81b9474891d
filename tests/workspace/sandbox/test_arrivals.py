"""What a running job gets of the secret files and packages that arrive after it began."""

import asyncio
import os
import sys
from unittest.mock import patch

import pytest

from tests.waiting import until
from tests.workspace.conftest import GIT, works
from tuppence.workspace.content.stand_ins import MARK
from tuppence.workspace.processes.processes import ProcessTree

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify and stand-ins."),
]

KEY = "-----BEGIN PRIVATE KEY-----\nplum\n-----END PRIVATE KEY-----\n"
ENV = "PORT=3000\nTOKEN='plum value'\nPIN=4821\n"


async def job_that_waits(desk, then="true"):
    """It does `then` once the file `go` exists, and runs on."""
    await (await started(desk, f"{then}; echo done; sleep 60", background=True))
    await until_its_start_is_past(desk)
    return desk.shell.jobs[-1]


async def until_its_start_is_past(desk):
    """A file that is saved just as a command's start writes to the disk could be the command's."""
    from tuppence.workspace.processes.writing import WriteMeter

    def read(meter):
        really_read(meter)
        readings.append(meter)

    readings, really_read = [], WriteMeter.read
    with patch.object(WriteMeter, "read", read):
        await until(lambda: readings and not readings[-1].could_have_written(desk.add("../clock").stat()))


async def finish(desk, job):
    desk.add("go")
    await until(lambda: job.ended.done() or "done" in job.output.path.read_text())


def news(desk):
    return " ".join(getattr(it, "text", it) for it in desk.shell.news)


@pytest.mark.parametrize(
    ("name", "text"), [(".env", ENV), ("new/deep/a.pem", KEY), ("deploy", KEY), (".aws/config", "plum")]
)
async def test_a_secret_file_that_the_user_saves_stops_the_job(desk, name, text):
    job = await job_that_waits(desk, f"cat {name}")
    desk.add(name, text)
    await until(lambda: not desk.shell.jobs)
    assert f"{name} was saved" in desk.shell.last_stop
    assert job.report(999).findings.lost_guards == [(desk.project / name, "was saved")]
    assert "plum" not in (await desk.run(f"cat {name}")).text


async def test_also_a_job_that_writes_all_the_time(desk):
    await desk.run("while true; do echo a >log.$RANDOM; sleep 0.01; done", background=True)
    await until(lambda: any(desk.project.glob("log.*")))
    desk.add("deploy.pem", KEY)
    await until(lambda: not desk.shell.jobs)
    assert "deploy.pem was saved" in desk.shell.last_stop


async def test_a_command_in_the_foreground_may_make_its_own(desk):
    steps = (
        "echo KEY=$RANDOM-made-up >>.env",
        "echo a >made",
        "mv made a.key",
        "chmod 600 a.key",
        "echo lived",
    )
    assert "lived" in await works(desk, "; sleep 0.25; ".join(steps))


async def test_a_job_is_stopped_for_a_secret_file_that_an_editor_removes_and_writes_again(desk):
    real = desk.add(".env", ENV)
    await job_that_waits(desk)
    real.unlink()
    real.write_text(ENV)
    await until(lambda: not desk.shell.jobs)
    assert ".env was replaced" in desk.shell.last_stop


async def test_files_without_secrets_do_not(desk):
    desk.add(".env.example", "TOKEN=your-token-here\n")
    job = await job_that_waits(desk, "sleep 0.3")
    for name, text in {"a.txt": ENV, ".env.local": "PORT=80\n", ".env": "TOKEN=your-token-here\n"}.items():
        desk.add(name, text)
    await finish(desk, job)
    assert desk.shell.jobs == [job]


async def test_nor_does_its_own_copy_of_a_sample_until_the_user_fills_it_in(desk):
    desk.add(".env.example", "TOKEN=your-token-here\n")
    steps = (
        "cp .env.example .env",
        "mkdir node_modules; echo a >node_modules/a; ln node_modules/{a,b}",
        "true",
    )
    job = await job_that_waits(desk, "; sleep 0.25; ".join(steps))
    await finish(desk, job)
    assert (desk.shell.jobs, news(desk)) == ([job], "")
    desk.add(".env", ENV)
    await until(lambda: not desk.shell.jobs)


async def test_a_job_may_give_a_file_a_secret_name_but_one_moved_in_from_outside_stops_it(desk):
    for name in ("a.txt", "b.txt", "../Downloads/c.key"):
        os.utime(desk.add(name, KEY), (1, 1))
    await works(desk, "mv a.txt a.key; sleep 0.25; chmod 600 a.key; sleep 0.1")
    job = await job_that_waits(desk, "mv b.txt b.key; sleep 0.2")
    await finish(desk, job)
    assert desk.shell.jobs == [job]
    (desk.home / "Downloads/c.key").rename(desk.project / "c.key")
    await until(lambda: not desk.shell.jobs)
    assert "c.key was saved" in desk.shell.last_stop


@pytest.fixture(params=["watched", "searched"])
def slow_sentry(request, monkeypatch):
    """Its thread never reacts, so only the looks at the exits are left."""
    monkeypatch.setattr("tuppence.workspace.shell.sentry.Sentry._run", lambda _: None)
    if request.param == "searched":
        monkeypatch.setattr("tuppence.workspace.disk.folder_watch.ChangeFeed.follow", lambda *_: False)


async def test_without_inotify_the_folders_are_searched(desk, monkeypatch):
    monkeypatch.setattr("tuppence.workspace.disk.folder_watch.ChangeFeed.follow", lambda *_: False)
    await job_that_waits(desk)
    desk.add("api/.env", ENV)
    await until(lambda: not desk.shell.jobs)


async def started(desk, command, **arguments):
    """It prints `up`, and goes on with `command` once the file `go` exists."""
    waiting = f"echo up; until test -e go; do sleep 0.01; done; {command}"
    task = asyncio.ensure_future(desk.run(waiting, **arguments))
    await until(lambda: any(it.command == waiting and it.output.path.exists() for it in desk.shell._running))
    return task


@pytest.mark.parametrize("name", ["new/.env", "old/.env", "deploy"])
async def test_what_a_job_prints_after_the_file_arrived_is_dropped(desk, slow_sentry, name):
    desk.add("old/.env", "A=before\n")
    await (await started(desk, f"base64 {name}; sleep 60", background=True))
    job = desk.shell.jobs[0]
    (desk.project / name).unlink(missing_ok=True)
    desk.add(name, KEY)
    desk.add("go")
    await until(job.ended.done)
    assert job.output.path.read_text() == "up\n"


async def test_a_job_cannot_hide_the_file_first(desk, monkeypatch):
    monkeypatch.setattr("tuppence.workspace.shell.sentry.Sentry._run", lambda _: None)
    await (await started(desk, "mv .env a.txt; base64 a.txt; sleep 60", background=True))
    job = desk.shell.jobs[0]
    desk.add(".env", ENV)
    desk.add("go")
    await until(job.ended.done)
    assert job.output.path.read_text() == "up\n"


async def test_a_copy_that_a_job_made_in_time_is_masked_and_the_user_is_told(desk, slow_sentry):
    await (await started(desk, "cp .env copy.txt; echo copied; sleep 60", background=True))
    desk.add(".env", "TOKEN='damson value'\n")
    desk.add("go")
    await until(lambda: not desk.shell.jobs)
    assert len(desk.shell.news) == 1
    assert news(desk).index(".env was saved") < news(desk).index("may have read")
    assert "copy.txt" in news(desk)
    assert "TOKEN='[hidden secret" in await works(desk, "cat copy.txt")


async def test_a_secret_file_that_is_replaced_in_another_readable_folder_stops_the_job(desk):
    desk.add("../lib/.env", ENV)
    await (await started(desk, "sleep 60", background=True, reads=["../lib"]))
    desk.add("../lib/saving", ENV).rename(desk.home / "lib/.env")
    await until(lambda: not desk.shell.jobs)
    assert "lib/.env was replaced" in desk.shell.last_stop


async def test_a_command_is_watched_from_before_it_starts(desk, monkeypatch):
    def save_then_start(*arguments):
        desk.add("a.key", "greengage-greengage\n")
        return ProcessTree(*arguments)

    monkeypatch.setattr("tuppence.workspace.shell.execution.ProcessTree", save_then_start)
    assert "greengage" not in (await desk.run("cat a.key")).text


async def test_a_command_that_writes_nothing_is_stopped_for_the_users_file(desk):
    running = await started(desk, "base64 .env; sleep 60")
    await until_its_start_is_past(desk)
    desk.add(".env", ENV)
    desk.add("go")
    assert (await running).text.startswith("up\n[Exit")
    assert "as .env was saved" in running.result().text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "PORT=80\nA='quince jam'\n# was quince4711\n"),
        ("config/master.key", "quince-preserve\n"),
        ("credentials.json", '{"id": 1, "password": "quince paste"}'),
        (".netrc", "machine a.test login ann password quince2024\n"),
        (".aws/credentials", "[default]\r\nsecret = quince+cheese\r\n"),
        ("a.p12", "\x01\x02quince binary\x00\x03"),
    ],
)
async def test_a_file_that_may_be_a_commands_own_is_masked_from_then_on(desk, slow_sentry, name, text):
    running = await started(desk, f"cp {name} copy.txt; cat {name}; echo; tr ' ' '\\n' <.netrc; echo lived")
    desk.add(name, text)
    desk.add("go")
    result = await running
    assert "lived" in result.text
    assert f"could read the new {name}" in result.summary
    assert "quince" not in result.text + "".join(desk.live) + await works(desk, "cat copy.txt")


async def test_what_a_command_spells_out_itself_is_no_secret(desk):
    result = await desk.run(
        "echo KEY=medlar-1234567 >.env; echo engine-strict=$((1)) >.npmrc; cat .env .npmrc"
    )
    assert result.text.startswith("KEY=medlar-1234567\nengine-strict=1\n")
    assert "could read" not in result.summary
    job = await job_that_waits(desk, "echo KEY=medlar-7654321 >.env.local")
    await finish(desk, job)
    assert desk.shell.jobs == [job]


@pytest.mark.parametrize("top", [".venv/lib/python3/site-packages", "node_modules/.pnpm"])
@pytest.mark.parametrize("exists", [True, False])
async def test_a_job_cannot_write_to_the_cache_through_a_later_install(desk, top, exists):
    cached, installed = desk.add("../.cache/uv/b", "sound\n"), desk.project / top / "a/lib/b.py"
    os.utime(cached, (1, 1))  # a file written just before the job's start could be the job's
    if exists:
        desk.add(f"{top}/old/c.py")
    job = await job_that_waits(desk, f"echo more >>{installed}")
    installed.parent.mkdir(parents=True)
    os.link(cached, installed)
    await until(lambda: "was paused" in news(desk))
    await finish(desk, job)
    assert (cached.read_text(), installed.read_text()) == ("sound\n", "sound\nmore\n")
    assert job.report(999).findings.paused_for


async def test_a_copy_of_env_gets_the_real_values_and_commands_still_do_not(desk):
    desk.add(".env", ENV)
    text = await works(desk, "sed s/3000/80/ .env >.env.local; ln .env.local twin; mkdir web; cp .env web")
    assert "become the real values" in text
    assert (desk.project / ".env.local").read_text() == ENV.replace("3000", "80")
    assert (desk.project / "web/.env").read_text() == "PORT=3000\n# TOKEN=\n# PIN=\n"
    assert "plum" not in await works(desk, "cat .env.local twin")
    assert "Fill in TOKEN" in news(desk)


async def test_but_not_while_a_job_could_read_them(desk):
    desk.add(".env", ENV)
    job = await job_that_waits(desk, "cat .env.local")
    await works(desk, "cp .env .env.local")
    await finish(desk, job)
    assert MARK in job.report(999).text
    await job.stop()
    assert (desk.project / ".env.local").read_text() == ENV


@pytest.mark.parametrize("edit", ["sed s/3000/80/", "grep PIN", "sed 's/.*=/key: /'"])
async def test_git_takes_no_edited_copy_of_the_stand_ins(desk, edit):
    desk.add("about.md", f"{MARK} is a stand-in.\n")
    await desk.outside(f"git init -q; git add .; {GIT} commit -qm First")
    desk.add(".env", ENV)
    assert "stay out of git" not in await works(desk, f"echo More. >>about.md; {GIT} commit -qam Page")
    assert "stay out of git" in await works(desk, f"{edit} .env >a.txt; git add -A; {GIT} commit -qm Copy")
    assert (
        await desk.outside("git log --format=%s; git ls-files")
    ).text == "Page\nFirst\nabout.md\n[Exit 0.]"
