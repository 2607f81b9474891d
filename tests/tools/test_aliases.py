import json

import pytest

from tuppence.core.errors import ToolError
from tuppence.core.messages import ToolCall
from tuppence.tools.aliases import translated
from tuppence.workspace.permissions.rules import Decision, Rules

EDIT = "edit", {"path": "a", "edits": [{"old": "x", "new": "y"}]}
EDIT_ALL = "edit", {"path": "a", "edits": [{"old": "x", "new": "y", "all": True}]}
LINES = "read", {"path": "a", "offset": 3, "limit": 2}
WRITE = "write", {"path": "a", "content": "x"}
LS = "shell", {"command": "ls", "timeout": 5}
JOB = "shell", {"command": "ls", "background": True}
GREP = "grep", {"pattern": "x", "include": "*.py"}
TODO = "todo", {"items": [{"text": "a", "status": "doing"}]}
QUESTION = "question", {"question": "Which?", "options": ["A"]}
BLOCK = "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE\n"
BLOCKS = "edit", {"path": "a", "edits": [{"old": "x\n", "new": "y\n"}] * 2}


@pytest.mark.parametrize(
    ("name", "arguments", "meant"),
    [
        ("Bash", {"command": "ls", "timeout": 5000, "description": "List"}, LS),
        ("Bash", {"command": "ls", "run_in_background": True}, JOB),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, ("shell", {"command": "ls", "unsandboxed": True})),
        ("Read", {"file_path": "a", "offset": 3, "limit": 2}, LINES),
        ("Edit", {"file_path": "a", "old_string": "x", "new_string": "y", "replace_all": True}, EDIT_ALL),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}, EDIT),
        ("Write", {"file_path": "a", "content": "x"}, WRITE),
        ("Grep", {"pattern": "x", "glob": "*.py", "output_mode": "content", "-n": True}, GREP),
        ("Grep", {"pattern": "x", "type": "py"}, GREP),
        ("Grep", {"pattern": "x", "-i": True, "-C": 2}, ("grep", {"pattern": "(?i)x", "context": 2})),
        ("Grep", {"pattern": "x", "output_mode": "files_with_matches"}, ("grep", {"pattern": "x", "files_only": True})),
        ("Glob", {"pattern": "*"}, ("glob", {"pattern": "*"})),
        ("exec_command", {"cmd": "ls", "workdir": ".", "yield_time_ms": 1000}, ("shell", {"command": "ls"})),
        ("shell_command", {"command": "ls", "timeout_ms": 4500}, LS),
        ("shell", {"command": ["bash", "-lc", "ls"], "timeout_ms": 5000}, LS),
        ("shell", {"command": ["echo", "a b", "$x"]}, ("shell", {"command": "echo 'a b' '$x'"})),
        ("shell", {"command": "ls", "timeout": 2000}, ("shell", {"command": "ls", "timeout": 2000})),
        ("bash", {"command": "ls", "timeout": 5000}, LS),
        ("bash", {"command": "ls", "timeout": 5}, LS),
        ("read", {"filePath": "a", "offset": 3, "limit": 2}, LINES),
        ("edit", {"filePath": "a", "oldString": "x", "newString": "y", "replaceAll": True}, EDIT_ALL),
        ("run_shell_command", {"command": "ls", "is_background": True, "dir_path": ""}, JOB),
        ("read_file", {"file_path": "a", "start_line": 3, "end_line": 4}, LINES),
        ("replace", {"file_path": "a", "old_string": "x", "new_string": "y", "allow_multiple": True}, EDIT_ALL),
        ("write_file", {"file_path": "a", "content": "x"}, WRITE),
        ("grep_search", {"pattern": "x", "include_pattern": "*.py"}, GREP),
        ("list_directory", {"dir_path": "a"}, ("list", {"path": "a"})),
        ("execute_command", {"command": "ls", "requires_approval": False}, ("shell", {"command": "ls"})),
        ("replace_in_file", {"path": "a", "diff": BLOCK + "<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE"}, BLOCKS),
        ("write_to_file", {"path": "a", "content": "x"}, WRITE),
        ("search_files", {"regex": "x", "file_pattern": "*.py"}, GREP),
        ("list_files", {"path": "a", "recursive": "false"}, ("list", {"path": "a", "depth": 1})),
        ("edit", {"path": "a", "oldText": "x", "newText": "y"}, EDIT),
        ("edit", {"path": "a", "edits": [{"oldText": "x", "newText": "y"}]}, EDIT),
        ("edit", {"path": "a", "old": "x", "new": "y"}, EDIT),
        ("grep", {"pattern": "a.b", "ignoreCase": True, "literal": True}, ("grep", {"pattern": r"(?i)a\.b"})),
        ("find", {"pattern": "*"}, ("glob", {"pattern": "*"})),
        ("ls", {}, ("list", {})),
        ("str_replace", {"path": "a", "old_str": "x", "new_str": "y"}, EDIT),
        ("str_replace_editor", {"command": "view", "path": "a", "view_range": [3, 4]}, LINES),
        ("str_replace_based_edit_tool", {"command": "create", "path": "a", "file_text": "x"}, WRITE),
        ("TodoWrite", {"todos": [{"content": "a", "status": "in_progress", "activeForm": "b"}]}, TODO),
        ("update_plan", {"plan": [{"step": "a", "status": "in_progress"}], "explanation": "b"}, TODO),
        ("write_todos", {"todos": [{"description": "a", "status": "in_progress"}]}, TODO),
        ("AskUserQuestion", {"questions": [{"question": "Which?", "header": "h", "options": [{"label": "A"}]}]}, QUESTION),
        ("ask_followup_question", {"question": "Which?", "options": ["A"]}, QUESTION),
    ],
)  # fmt: skip
def test_a_call_shaped_for_another_agent_means_one_of_ours(project, name, arguments, meant):
    sent = ToolCall("1", name, json.dumps(arguments))
    ours = project.tools.meant(sent)
    assert (ours.name, json.loads(ours.arguments)) == meant
    assert project.tools.meant(ours) == ours
    assert project.tools.label(sent).subject


@pytest.mark.parametrize(
    ("name", "arguments", "shape"),
    [
        ("bash", {"command": "ls", "timeout": 2000}, "shell takes"),
        ("Read", {"path": "a", "file_path": "b"}, "read takes"),
        ("read_file", {"path": "a", "start_line": 5, "end_line": 2}, "read takes"),
        ("read_file", {"path": "a", "end_line": "last"}, "read takes"),
        ("replace", {"path": "a", "old": "x", "new": "y", "expected_replacements": 2}, "edit takes"),
        ("edit", {"path": "a", "old": "x", "new": "y", "edits": [{"old": "x", "new": "z"}]}, "edit takes"),
        ("replace_in_file", {"path": "a", "diff": BLOCK.replace("y\n", "y\n=======\n")}, "edit takes"),
        ("Grep", {"pattern": "x", "multiline": True}, "grep takes"),
        ("AskUserQuestion", {"questions": [{"question": "a"}, {"question": "b"}]}, "question takes"),
    ],
)
async def test_an_ambiguous_call_is_shown_the_right_shape(project, name, arguments, shape):
    project.add("a")
    with pytest.raises(ToolError, match=shape):
        await project.run(name, **arguments)
    assert (project / "a").read_text() == "x\n"


@pytest.mark.parametrize("value", [None, 1, 1e999, "", "x", [], [1], [[]], {}, {"a": 1}, [{"a": 1}]])
def test_a_value_of_any_type_gives_a_call_or_a_tool_error(tmp_path, value):
    fields = {
        "bash": "command timeout timeout_ms workdir input",
        "read": "view_range end_line offset",
        "grep": "pattern literal -i -C type",
        "edit": "edits diff expected_replacements",
        "todo": "items",
        "question": "questions options",
        "str_replace_editor": "command",
    }
    for name, keys in fields.items():
        for key in keys.split():
            try:
                outcome = translated(name, json.dumps({"command": "ls", key: value}), tmp_path)[1]
            except ToolError as error:
                outcome = str(error)
            assert outcome


async def test_rules_and_tool_lists_bind_an_alias(project):
    project.add("a")
    project.add("b")
    project.set_rules(Rules.parse({"edit": {"a": "deny"}}))
    for path, decision in ("a", Decision.DENY), ("b", Decision.ALLOW):
        verdict = await project.verdict("str_replace", file_path=path, old_str="x", new_str="y")
        assert verdict.decision is decision
    with pytest.raises(ToolError, match="There is no tool"):
        await project.run("Bash", command="ls")


def test_the_name_of_an_mcp_tool_is_never_an_alias(project):
    for name, meant in ("web__fetch", "web__fetch"), ("web_fetch", "fetch"):
        assert project.tools.meant(ToolCall("1", name, "{}")).name == meant
