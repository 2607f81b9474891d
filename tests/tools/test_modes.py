import pytest

from tuppence.core.actions import Mode
from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.grants import Grant, GrantScope
from tuppence.workspace.permissions.permissions import Decision, Verdict

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n"


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a.py", "src/b.py", ".git/config", ".env.example", "nested/.git/HEAD", "dev.conf"):
        project.add(name)
    for name in (".env", "app/.env.local", "state/home/config.toml", ".ssh/config", "../sibling/far.txt"):
        project.add(name, "hunter2\n")
    project.add("deploy", KEY)
    (project / "out").symlink_to("../sibling")
    (project / "innocent").symlink_to(".env")
    (project / "prod.env").symlink_to("dev.conf")


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        *(
            (tool, {"path": path}, "allow allow allow")
            for tool, path in [
                ("read", "src/../a.py"),
                ("read", ".git/config"),
                ("read", ".env.example"),
                ("list", ""),
            ]
        ),
        *(
            ("read", {"path": path}, "ask ask ask")
            for path in (
                *(".env", ".ENV", "app/.env.local", "innocent", "prod.env", "deploy", ".ssh/config"),
                *("state/home/config.toml", "../sibling/far.txt", "out/far.txt", "../project2/a", "~/a"),
            )
        ),
        ("list", {"path": "out"}, "ask ask ask"),
        ("grep", {"pattern": "x"}, "allow allow allow"),
        ("grep", {"pattern": "x", "path": ".env"}, "ask ask ask"),
        ("glob", {"pattern": "../sibling/*"}, "ask ask ask"),
        ("glob", {"pattern": "out/*"}, "ask ask ask"),
        ("write", {"path": "new/c.py", "content": ""}, "deny ask allow"),
        ("write", {"path": ".gitignore", "content": ""}, "deny ask allow"),
        ("edit", {"path": "a.py", "edits": [{"old": "x", "new": "y"}]}, "deny ask allow"),
        ("mkdir", {"path": "new"}, "deny ask allow"),
        *(
            ("write", {"path": path, "content": ""}, "deny ask ask")
            for path in (
                *(".git/hooks/pre-commit", ".GIT/x", ".git./x", "nested/.git/x", ".tuppence/agents/a.md"),
                *(".claude/settings.json", "state/home/new", "src/.env", "out/new.txt", "new/../../x"),
            )
        ),
        ("move", {"source": "src", "destination": "lib"}, "deny ask allow"),
        ("move", {"source": "out", "destination": "link"}, "deny ask allow"),
        *(
            (
                "move",
                {"source": source, "destination": "../moved" if source == "." else "moved"},
                "deny ask ask",
            )
            for source in (".env", "deploy", "app", "nested", "state", ".ssh", ".")
        ),
        ("move", {"source": "src", "destination": ".claude"}, "deny ask ask"),
        ("move", {"source": "a.py", "destination": "out/a.py"}, "deny ask ask"),
        ("delete", {"paths": ["a.py"]}, "deny ask ask"),
    ],
)
async def test_each_mode_follows_the_table(project, tool, arguments, expected):
    decisions = []
    for mode in (Mode.PLAN, Mode.ASK, Mode.AUTO):
        project.permissions.change_mode(mode)
        decisions.append((await project.verdict(tool, **arguments)).decision)
    assert decisions == expected.split()


async def test_allowing_edits_for_the_chat_covers_ordinary_changes_only(project):
    project.permissions.change_mode(Mode.ASK)
    assert await project.verdict("mkdir", path="new") == Verdict(
        Decision.ASK, for_chat=Grant(GrantScope.EDITS)
    )
    project.permissions.grants.give(Grant(GrantScope.EDITS))
    assert await project.verdict("mkdir", path="new") == Verdict(Decision.ALLOW)
    for verdict in (
        await project.verdict("mkdir", path=".git/x"),
        await project.verdict("delete", paths=["src"]),
    ):
        assert (verdict.decision, verdict.for_chat) == (Decision.ASK, None)
    project.permissions.change_mode(Mode.PLAN)
    assert (await project.verdict("mkdir", path="new")).decision is Decision.DENY


async def test_a_link_out_of_the_project_asks_with_the_real_path(project):
    (project / "dangling").symlink_to("../sibling/new.txt")
    for path in ("out/new.txt", "dangling"):
        verdict = await project.verdict("write", path=path, content="")
        assert verdict.reason == f"{project.root.parent}/sibling/new.txt is outside the project."


async def test_a_loop_of_links_cannot_hide_the_way_out(project):
    (project / "loop").symlink_to("loop")
    try:
        verdict = await project.verdict("read", path="loop/../out/far.txt")
    except ToolError as error:
        verdict = Verdict(Decision.DENY, str(error))
    assert verdict.decision is not Decision.ALLOW


async def test_a_link_swapped_in_while_the_card_is_open_is_not_followed(project):
    action = await project.prepare("write", path="later/new.txt", content="x")
    (project / "later").symlink_to("../sibling")
    with pytest.raises(ToolError, match="changed while"):
        await action.run()
    assert not (project / "out/new.txt").exists()


async def test_the_card_of_a_delete_says_what_goes(project):
    assert (await project.verdict("delete", paths=["app", "out"])).reason == (
        "app/.env.local may hold secrets. Deleting app (1 file, 8 B) cannot be undone. "
        "Deleting out (only the link) cannot be undone."
    )
    assert "holds the whole project" in (await project.verdict("delete", paths=["."])).reason


@pytest.mark.parametrize("path", [".env", "out/far.txt", "deploy"])
async def test_a_guess_at_a_guarded_file_learns_nothing_before_the_verdict(project, path):
    right = await project.prepare("edit", path=path, edits=[{"old": "hunter2", "new": ""}])
    wrong = await project.prepare("edit", path=path, edits=[{"old": "hunter3", "new": ""}])
    assert project.permissions.judge(right.accesses) == project.permissions.judge(wrong.accesses)
    with pytest.raises(ToolError, match="not in the file"):
        await wrong.run()


async def test_the_diff_of_a_secret_file_holds_only_the_changed_lines(project):
    project.add(".env", "KEY=hunter2\nPORT=1\n")
    action = await project.prepare("edit", path=".env", edits=[{"old": "PORT=1", "new": "PORT=2"}])
    assert action.diffs[0].hunks[0].lines == ("-PORT=1", "+PORT=2")


async def test_searches_pass_over_secrets_and_links(project):
    assert await project.run("grep", pattern="hunter2") == "No matches found.\n[Skipped 5 secret paths.]"
    assert "hunter2" not in await project.run("grep", pattern="hunter", include=".env")
    names = (await project.run("glob", pattern="**/*")).splitlines()
    assert "src/b.py" in names
    assert not {".env", "app/.env.local", "out/far.txt", ".ssh/config", "state/home/config.toml"} & set(names)
    assert "far.txt" not in await project.run("list", depth=5)
    assert await project.run("grep", pattern="hunter2", path=".env") == ".env:1:hunter2"
