import json
import re
from base64 import b64decode

import pytest

from tests.fakes.made_up import github_token, key_lines, noise, private_key, service_account, shows_part_of
from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness, lab_config
from tuppence.app.providers.key_checks import Check
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.events import Asked, TextDelta
from tuppence.core.messages import AssistantMessage, Attachment, Invocation, ToolCall, ToolResult, UserMessage
from tuppence.core.requests import Approval, ApprovalRequest
from tuppence.core.secrets import MASK, masked, placeholder
from tuppence.tools.builtin import fetching, reading

TOKEN, LINES = github_token(), key_lines()
KEY = "own" + noise(40)
SIBLING = github_token(1)[:-4] + TOKEN[-4:]


@pytest.fixture
def lab(config, project, closers, monkeypatch):
    config.write_text('log_content = true\nlog_level = "debug"\n' + config.read_text())
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    harness = Harness(project)
    closers.append(lambda: harness.app.close())
    return harness


@pytest.fixture
def use(lab, server):
    def approve(event):
        if isinstance(event, Asked) and isinstance(event.request, ApprovalRequest):
            lab.chat.answer(event.id, Approval(True))

    async def use(tool, **arguments):
        server.script(Answer(calls=[call(tool, **arguments)]), "Done.")
        lab.chat.listeners.append(approve)
        await lab.send(mode=Mode.ASK)
        lab.chat.listeners.remove(approve)
        return lab.messages(ToolResult)[-1]

    return use


@pytest.fixture
def leaks(lab, server, home):
    def leaks(*secrets):
        """Those of which a part was sent, told to a front, logged or stored with the chat."""
        files = [*home.rglob("tuppence.db*"), *home.rglob("*.log")]
        data = [*(request.content for request in server.requests), *(path.read_bytes() for path in files)]
        text = b"".join(data).decode(errors="replace") + repr(lab.events)
        return [secret for secret in secrets if shows_part_of(secret, text)]

    return leaks


async def test_a_remotes_token_and_a_service_account_are_masked_by_every_tool(lab, use, leaks):
    (lab.project / "remote.ini").write_text(f"url = https://{TOKEN}@github.com/a/b\n")
    (lab.project / "robot.json").write_text(service_account(LINES))
    for name, seen in (("remote.ini", "@github.com"), ("robot.json", "service_account")):
        assert seen in (await use("read", path=name)).output
        assert seen in (await use("grep", pattern=".", path=name)).output
    assert "@github.com" in (await use("shell", command="cat remote.ini robot.json")).output
    assert not leaks(TOKEN, *LINES)


async def test_the_middle_of_a_key_is_masked_and_lines_keep_their_numbers(lab, use, leaks):
    (lab.project / "a.txt").write_text("\n" * 9 + private_key(lines := key_lines(76)) + "after\n")
    assert len(re.findall(MASK, (await use("read", path="a.txt", offset=20, limit=3)).output)) == 3
    assert re.fullmatch(
        f"a.txt:15:{MASK}", (await use("grep", pattern=re.escape(lines[4][:6]), path="a.txt")).output
    )
    assert (await use("read", path="a.txt", offset=38)).output == "after\n"
    assert not leaks(*lines)


@pytest.mark.parametrize("secret", [KEY, TOKEN], ids=["key", "token"])
async def test_a_secret_is_masked_before_a_line_or_a_page_is_cut(lab, use, leaks, secret):
    for cut, limit in ((reading.LINE_BYTES, 2), (reading.PAGE_BYTES, 1)):
        (lab.project / "a.txt").write_text(f"{'.' * (cut - 25)}{secret}{'.' * 99}\n")
        assert "line cut" in (await use("read", path="a.txt", limit=limit)).output
    (lab.project / "a.txt").write_text(f"{secret}{'.' * 80}needle{'.' * 170}{secret}{'.' * 99}\n")
    assert "needle" in (await use("grep", pattern="needle")).output
    (lab.project / "a.txt").write_text(f"{secret} " * 2_000)
    assert "left out" in (await use("shell", command="cat a.txt")).output
    with FakeServer() as site:
        site.pages["/"] = Raw(
            f"{'.' * (fetching.PAGE_BYTES - 25)}{secret}{'.' * 99}", content_type="text/plain"
        )
        assert "Continue with" in (await use("fetch", url=site.url)).output
    assert not leaks(secret)


async def test_prompts_attachments_titles_and_instructions_are_masked(lab, server, leaks):
    (lab.project / "AGENTS.md").write_text(f"Deploy with {SIBLING}.")
    server.script("Seen.")
    attached = Attachment("a.json", service_account(LINES))
    await lab.chat.send(f"{'word ' * 7}{TOKEN}", RunOptions(), attachments=(attached,))
    assert b"Deploy with [hidden" in server.requests[0].content
    assert not leaks(TOKEN, SIBLING[:-4], *LINES)


async def test_an_image_whose_bytes_spell_a_token_is_kept_whole(lab, server):

    image = Attachment(
        "a.png", image=b64decode("AI" + "za" + noise(36)), media_type="image/png", width=1, height=1
    )
    server.script("Seen.")
    await lab.chat.send("Look", RunOptions(), attachments=(image,))
    assert lab.messages(UserMessage)[0].attachments == (image,)


async def test_a_token_in_a_stored_chat_is_not_sent_again(lab, server):
    server.script("Hi", Answer(calls=[call("list")]), "Done.")
    await lab.send()
    for message in (UserMessage(f"Use {TOKEN}"), AssistantMessage("lab/m", "I will.")):
        lab.chat.messages.append(message)
    await lab.send()
    assert [masked(f"Use {TOKEN}").encode() in it.content for it in server.requests] == [False, True, True]


async def test_a_commands_snippet_runs_as_written_and_is_sent_masked(lab, server, leaks):
    (lab.project / ".tuppence/commands").mkdir(parents=True)
    (lab.project / ".tuppence/commands/c.md").write_text("Go")
    server.script("Done.")
    snippet = ToolCall("1", "shell", json.dumps({"command": f"echo {TOKEN} > out.txt"}))
    lab.chat.choose(None, Mode.AUTO)
    await lab.chat.invoke(Invocation("c", f"/c {'word ' * 7}{TOKEN}", "Go", calls=(snippet,)), RunOptions())
    assert (lab.project / "out.txt").read_text() == f"{TOKEN}\n"
    assert not leaks(TOKEN)


@pytest.mark.parametrize("protocol", ["openai-chat", "anthropic", "gemini", "openai-responses"])
async def test_a_key_that_a_provider_streams_back_is_masked(lab, server, config, leaks, protocol):
    config.write_text(lab_config(server, protocol))
    server.script(Answer(["It is ", KEY[:15], KEY[15:30], KEY[30:], ", my ow"]), "Yes.")
    await lab.send()
    assert "".join(delta.text for delta in lab.seen(TextDelta)) == f"It is {placeholder(KEY)}, my ow"
    assert (await lab.send()).text == "Yes."
    assert not leaks(KEY)


async def test_a_key_saved_in_each_of_two_windows_is_masked_in_both_and_later(lab, vault):
    other, keys = Harness(lab.project), [noise(30, seed) for seed in range(2)]
    for window in (lab, other):
        window.app.masking.clean("Both have read what was saved so far.")
    for window, key, name in zip((lab, other), keys, "AB", strict=True):
        await window.app.checks.save(window.app.catalog.providers()["openai"], name, key, Check(0))
    await other.app.close()
    await lab.app.database.committed()
    assert list(map(lab.app.masking.clean, keys)) == list(map(placeholder, keys))
    later = Harness(lab.project).app
    assert list(map(later.masking.clean, keys)) == list(map(placeholder, keys))
    await later.close()


async def test_a_secret_file_that_another_process_met_in_the_chat_is_masked_here_too(
    lab, server, monkeypatch
):
    monkeypatch.setattr("tuppence.core.secrets._shown_to_commands", frozenset())
    server.script("One.", Answer(calls=[call("read", path="copy.txt")]), "Two.")
    await lab.send()
    for name in ("a.key", "copy.txt"):
        (lab.project / name).write_text("pear-42-cider\n")
    other, exposed = Harness(lab.project).app, (str(lab.project / "a.key"),)
    other.index.change(other.index.find(lab.chat.info.id), exposed=exposed)
    await other.close()
    await lab.send("Read the copy")
    assert b"[hidden secret" in server.requests[-1].content
    assert b"pear-42-cider" not in server.requests[-1].content
    assert lab.app.index.find(lab.chat.info.id).exposed == exposed


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_edit_and_write_keep_the_real_secrets(lab, use, leaks, line_end):
    path = lab.project / "conf.txt"
    text = f"a = {TOKEN}\nb = {SIBLING}\nc = {KEY}\nd = x://me:hunter2hunter@db\n{private_key(LINES)}n = 1\n"
    path.write_text(text, newline=line_end)
    shown = (await use("read", path="conf.txt")).output
    a, b, *_ = re.findall(MASK, shown)
    await use("write", path="conf.txt", content=shown.replace("n = 1", "n = 2"))
    edited = await use("edit", path="conf.txt", edits=[{"old": f"{a}\nb = {b}", "new": f"{b}\nB = {a}"}])
    expected = text.replace("n = 1", "n = 2").replace(f"{TOKEN}\nb = {SIBLING}", f"{SIBLING}\nB = {TOKEN}")
    assert path.read_bytes() == expected.replace("\n", line_end).encode()
    assert f"+B = {a}" in edited.diffs[0].hunks[0].lines
    assert not leaks(TOKEN, SIBLING, KEY, "hunter2hunter", *LINES)


async def test_a_mask_goes_into_no_other_file_command_or_address(lab, use):
    (lab.project / "conf.txt").write_text(TOKEN)
    mask = (await use("read", path="conf.txt")).output
    with FakeServer() as site:
        site.pages["/?q=plain"] = Raw("page", content_type="text/plain")
        for text, status in ((mask, "failed"), ("plain", "done")):
            results = [
                await use("write", path="new.txt", content=text),
                await use("edit", path="a.txt", edits=[{"old": "alpha", "new": text}]),
                await use("shell", command=f"echo '{text}' > out.txt"),
                await use("fetch", url=f"{site.url}/?q={text}"),
            ]
            assert [(it.status, mask in it.output) for it in results] == [(status, text == mask)] * 4
            assert (lab.project / "out.txt").exists() == bool(site.lookups) == (status == "done")


async def test_a_password_cannot_be_moved_into_view(lab, use, leaks):
    (lab.project / "a.txt").write_text(text := "url = x://me:hunter2hunter@db\n")
    (mask,) = re.findall(MASK, (await use("read", path="a.txt")).output)
    moved = await use("edit", path="a.txt", edits=[{"old": "url", "new": f"# {mask}\nurl"}])
    assert (moved.status, (lab.project / "a.txt").read_text()) == ("failed", text)
    await use("edit", path="a.txt", edits=[{"old": "url", "new": f"copy = x://me:{mask}@other\nurl"}])
    assert (lab.project / "a.txt").read_text().count("hunter2hunter") == 2
    assert not leaks("hunter2hunter")


async def test_text_that_only_looks_like_a_mask_is_edited_as_text(lab, use):
    (lab.project / "a.txt").write_text(f"It shows as {masked(TOKEN)}.\n")
    await use("edit", path="a.txt", edits=[{"old": f"as {masked(TOKEN)}", "new": f"like {masked(TOKEN)}"}])
    assert (lab.project / "a.txt").read_text() == f"It shows like {masked(TOKEN)}.\n"


async def test_a_token_that_the_model_makes_up_is_written_as_it_is(lab, use):
    await use("write", path="test_a.py", content=f"FAKE = '{TOKEN}'\n")
    await use("edit", path="test_a.py", edits=[{"old": f"'{TOKEN}'", "new": f"'{TOKEN}', '{SIBLING}'"}])
    assert (lab.project / "test_a.py").read_text() == f"FAKE = '{TOKEN}', '{SIBLING}'\n"


async def test_a_certificate_that_was_read_from_its_middle_can_be_edited(lab, use):
    (lab.project / "a.txt").write_text(private_key(LINES, "CERTIFICATE"))
    line = (await use("read", path="a.txt", offset=5, limit=1)).output.splitlines(keepends=True)[0]
    await use("edit", path="a.txt", edits=[{"old": line, "new": ""}])
    assert (lab.project / "a.txt").read_text() == private_key(LINES[:3] + LINES[4:], "CERTIFICATE")


async def test_a_key_in_the_address_of_a_server_that_is_down_is_in_no_error(lab, config, leaks):
    with FakeServer() as down:
        address = down.url.replace("//", f"//me:{noise(14)}@") + f"/v1?key={noise(16)}"
        config.write_text(lab_config(down).replace(f"{down.url}/v1", address))
    ended = await lab.send(max_retries=0)
    assert "127.0.0.1" in str(ended.error)
    assert not leaks(noise(14), noise(16))
