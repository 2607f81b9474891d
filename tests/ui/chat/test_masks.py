from tests.fakes.made_up import github_token
from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, see
from tuppence.core.secrets import masked


async def test_an_edit_is_approved_by_its_masked_diff_and_keeps_the_token(
    open_window, config, server, project
):
    token = github_token()
    (project / "a.txt").write_text(text := f"url = https://{token}@github.com/a/old\nfetch = all\n")
    edit = {"old": f"{masked(token)}@github.com/a/old", "new": f"{masked(token)}@github.com/a/new"}
    server.script(Answer(calls=[call("edit", path="a.txt", edits=[edit])]), "Done.")
    window = await open_window()
    send(window, f"Rename the remote that uses {token}")
    await see("Reject…")
    await see(f"uses {masked(token)}")
    await click("Apply")
    await idle(window)
    assert (project / "a.txt").read_text() == text.replace("old", "new")
