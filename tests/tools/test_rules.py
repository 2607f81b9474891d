import pytest

from tuppence.core.actions import Mode
from tuppence.workspace.permissions.access import access_to_command
from tuppence.workspace.permissions.grants import Grant, GrantScope
from tuppence.workspace.permissions.permissions import Access, Use
from tuppence.workspace.permissions.rules import Rules, url_matcher

NO_SANDBOX = "Install bubblewrap."


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a.py", "src/b.py", ".env", "../notes/n.txt", "../notes/.env", "../far/f.txt"):
        project.add(name)
    project.add("src/payroll/pay.csv", "hunter2\n")
    (project / "link").symlink_to("src/payroll")


def use(project, *tables):
    project.set_rules(*(it if isinstance(it, Rules) else Rules.parse(it) for it in tables))


async def decided(project, tool, **arguments):
    return (await project.verdict(tool, **arguments)).decision


def command(project, text, sandboxed=True, no_sandbox=""):
    access = Access(project.root, Use.RUN, command=text, sandboxed=sandboxed, tool="shell")
    return project.permissions.judge([access_to_command(project.permissions, access, no_sandbox)])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"shel": "deny"}, "“shel”, which is no tool"),
        ({"edit": "never"}, "edit cannot be 'never'"),
        ({"edit": ["deny"]}, "write allow, ask or deny"),
        ({"read": {"a": {"py": "deny"}}}, "in quotes"),
        ({"read": {" ": "deny"}}, "has the pattern"),
    ],
)
def test_a_wrong_rule_says_what_to_write(table, words):
    with pytest.raises(ValueError, match=words):
        Rules.parse(table)


async def test_the_last_match_wins_and_edit_covers_every_change(project):
    project.permissions.change_mode(Mode.ASK)
    use(project, {"Edit": {"*": "Deny", "src/*": "allow", "*.lock": "ask"}})
    paths = ("new", "src/new", "src/a.lock", "src/../new", "src/.env")
    assert [await decided(project, "mkdir", path=it) for it in paths] == [
        "deny",
        "allow",
        "ask",
        "deny",
        "ask",
    ]
    project.permissions.change_mode(Mode.PLAN)
    assert await decided(project, "mkdir", path="src/new") == "deny"


@pytest.mark.parametrize("pattern", ["src/payroll/*", "src/payroll", "link/*", "**/payroll/**", "*.csv"])
async def test_a_rule_on_reading_binds_every_way_to_the_file(project, pattern):
    assert "hunter2" in await project.run("grep", pattern="hunter")
    use(project, {"read": {pattern: "deny"}, "grep": "allow"})
    for tool, arguments in [
        ("read", {"path": "src/payroll/pay.csv"}),
        ("read", {"path": "link/pay.csv"}),
        ("list", {"path": "src/payroll/pay.csv"}),
        ("grep", {"pattern": "h", "path": "link/pay.csv"}),
        ("edit", {"path": "link/pay.csv", "edits": [{"old": "h", "new": ""}]}),
        ("move", {"source": "src/payroll/pay.csv", "destination": "x"}),
        ("move", {"source": "src", "destination": "x"}),
    ]:
        assert await decided(project, tool, **arguments) == "deny", (tool, arguments)
    assert "hunter2" not in await project.run("grep", pattern="hunter")
    assert "pay.csv" not in await project.run("glob", pattern="**/*")
    assert "8 B" not in await project.run("list", depth=5)
    assert await decided(project, "read", path="src/b.py") == "allow"


async def test_a_search_that_was_asked_about_shows_what_it_was_asked_for(project):
    use(project, {"read": {"src/payroll/*": "ask"}})
    assert await decided(project, "grep", pattern="h", path="src/payroll") == "ask"
    assert "hunter2" in await project.run("grep", pattern="h", path="src/payroll")


async def test_only_a_rule_that_names_a_secret_allows_it(project):
    use(project, "allow", {"read": {"src/*": "allow"}})
    assert await decided(project, "read", path=".env") == "ask"
    assert await decided(project, "read", path="../notes/.env") == "ask"
    assert await decided(project, "write", path=".tuppence/config.toml", content="") == "ask"
    use(project, {"read": {".env": "allow"}})
    assert await decided(project, "read", path=".env") == "allow"


async def test_an_external_directory_counts_as_the_project(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root.parent))
    use(project, {"external_directory": {"*": "deny", "~/notes/*": "allow"}})
    project.permissions.change_mode(Mode.ASK)
    assert await decided(project, "list", path="~/notes") == "allow"
    assert await decided(project, "write", path="~/notes/new", content="") == "ask"
    assert await decided(project, "read", path="~/notes/../far/f.txt") == "deny"


async def test_reading_an_outside_folder_can_be_allowed_but_not_changing_it(project):
    project.permissions.grants.give((await project.verdict("read", path="../notes/n.txt")).for_chat)
    assert await decided(project, "grep", pattern="x", path="../notes") == "allow"
    assert await decided(project, "read", path="../far/f.txt") == "ask"
    assert await decided(project, "write", path="../notes/new", content="") == "ask"
    assert (await project.verdict("list", path="~")).for_chat is None


async def test_no_layer_lifts_a_deny_and_an_untrusted_one_only_tightens(project):
    project.permissions.change_mode(Mode.ASK)
    use(project, {"edit": "deny"}, {"edit": "allow"})
    assert await decided(project, "mkdir", path="new") == "deny"
    use(project, {"edit": "ask"}, {"edit": "allow"})
    assert await decided(project, "mkdir", path="new") == "allow"
    use(project, Rules.parse({"*": "allow", "read": {"a.py": "deny"}}).only_tightening())
    assert await decided(project, "mkdir", path="new") == "ask"
    assert await decided(project, "read", path="a.py") == "deny"


async def test_a_subagent_has_no_more_rights_and_follows_the_mode(project):
    accesses = (await project.prepare("mkdir", path="new")).accesses
    child = project.permissions.tightened(Rules.parse("allow"))
    decisions = []
    for mode in Mode:
        project.permissions.change_mode(mode)
        decisions.append(child.judge(accesses).decision)
    assert decisions == ["deny", "ask", "allow"]
    assert child.tightened(Rules.parse("deny")).judge(accesses).decision == "deny"
    assert project.permissions.judge(accesses).decision == "allow"


def test_a_tool_that_is_denied_outright_is_not_offered(project):
    use(project, {"edit": "deny", "mkdir": {"tmp/*": "allow"}, "fetch": "deny"})
    assert [spec.name for spec in project.tools.specs] == ["read", "list", "glob", "grep", "mkdir"]
    outlook = project.permissions.outlook("mkdir")
    assert (outlook.decision, list(map(str, outlook.exceptions))) == ("deny", ["mkdir “tmp/*”: allow"])
    usual = [project.permissions.outlook(tool).decision for tool in ("grep", "task", "shell", "db__query")]
    assert usual == ["allow", "allow", "allow", "ask"]


def test_other_programs_tools_ask_and_skills_go_by_name(project):
    def judged(use, tool, subject=""):
        return project.permissions.judge([Access(project.root, use, tool=tool, subject=subject)]).decision

    assert (judged(Use.CALL, "db__Drop"), judged(Use.INVOKE, "skill", "pdf")) == ("ask", "allow")
    use(project, {"db__*": "allow", "skill": {"p*": "deny"}})
    assert (judged(Use.CALL, "db__Drop"), judged(Use.INVOKE, "skill", "pdf")) == ("allow", "deny")
    project.permissions.change_mode(Mode.PLAN)
    assert (judged(Use.CALL, "db__Drop"), judged(Use.QUERY, "db__get")) == ("deny", "allow")


async def test_what_can_be_undone_follows_the_mode_and_the_rest_asks(project):
    project.open(cannot_undo=lambda path: "It is too large" if path.name == "a.py" else "")
    use(project, {"edit": "allow"})
    assert await decided(project, "delete", paths=["src"]) == "allow"
    for verdict in (
        await project.verdict("delete", paths=["src", "a.py"]),
        await project.verdict("edit", path="a.py", edits=[{"old": "x", "new": "y"}]),
    ):
        assert (verdict.decision, verdict.for_chat) == ("ask", None)
        assert verdict.reason.endswith("cannot be undone. It is too large.")


@pytest.mark.parametrize("sandboxed", [True, False])
def test_an_allowed_command_hides_no_other_and_no_write(project, sandboxed):
    project.permissions.change_mode(Mode.ASK if sandboxed else Mode.AUTO)
    use(project, {"shell": {"ls *": "allow", "cd *": "allow"}})
    allowed = ["ls", "ls 2>&1", "ls -l *.py | ls 'a;b' >/dev/null", "ls # >m", "ls <a.py", "(ls\nls)"]
    asked = [
        *("ls > m", "ls; touch m", "ls $(touch m)", "ls & touch m", "ls `touch m`", "ls <(touch m)", "lsof"),
        *("ls >&m", "ls 2>>m", "ls <>m", "ls 'open", "ls\n\\touch m", "PATH=. ls", "./ls", "ls <.env", ">m"),
        *(
            "ls <<E\n`touch m`\nE",
            "ls ${X:=y}",
            "cd .. && ls <a.py",
            "ls() { touch m; }; ls",
            "ls\r#;touch m",
        ),
    ]
    no_sandbox = "" if sandboxed else NO_SANDBOX
    decisions = {it: command(project, it, sandboxed, no_sandbox).decision for it in allowed + asked}
    assert decisions == dict.fromkeys(allowed, "allow") | dict.fromkeys(asked, "ask")


def test_a_denied_command_cannot_be_dressed_up(project):
    assert command(project, "for x in a; do rm $x; done").decision == "allow"
    use(project, {"shell": {"rm *": "deny"}, "edit": {"a.py": "deny"}})
    for text in ("ls && rm a", "'r'm  a", "/bin/rm a", "X=1 rm a", "echo $(rm a)", "ls >a.py", "r\\m a"):
        assert command(project, text).decision == "deny", text
    for text in ("sh -c 'rm a'", "$X a", "ls | xargs rm", "r\\\nm a", "{rm,a}", "find . -exec rm {} +"):
        assert command(project, text).decision == "ask", text
    for text in ("cmd //c rm a", "PowerShell.exe -c rm a", "Bash -c 'rm a'"):
        assert command(project, text).decision == "ask", text
    assert command(project, "pytest -q >/tmp/log").decision == "allow"


def test_leaving_the_sandbox_asks_and_says_so(project):
    use(project, {"shell": "allow"})
    project.permissions.grants.give(Grant(GrantScope.SANDBOXED))
    verdict = command(project, "npm install left-pad", sandboxed=False)
    assert (verdict.decision, str(verdict.for_chat)) == ("ask", "“npm install …” unsandboxed")
    assert verdict.reason.startswith("Not sandboxed")
    use(project)
    assert command(project, "ls", False, NO_SANDBOX).reason.endswith(NO_SANDBOX)
    project.permissions.grants.give(verdict.for_chat)
    texts = ("npm install", "npm installer", "npm install; ls", "npm install $(ls)", "npm install >m")
    assert [command(project, it, False).decision for it in texts] == ["allow", *["ask"] * 4]


def test_an_approval_does_not_answer_a_rule_with_a_pattern(project):
    project.permissions.change_mode(Mode.ASK)
    use(project, {"shell": {"*": "ask", "git push *": "ask"}})
    project.permissions.grants.give(command(project, "ls").for_chat)
    assert [command(project, it).decision for it in ("echo a", "git push")] == ["allow", "ask"]


def test_a_path_cannot_pose_as_a_host():
    for pattern in ("*.example.com", "https://*.example.com/*"):
        assert url_matcher("https://docs.example.com:8443/a")(pattern)
        assert not url_matcher("https://evil.test/a.example.com/")(pattern)
