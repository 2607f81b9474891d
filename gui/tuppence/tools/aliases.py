"""Turns a call that is shaped for another agent into the call that it means here."""

import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from tuppence.core.errors import ToolError

Arguments = dict[str, Any]

# By tool: its other names, and the other names of its parameters. Letter case, "_" and "-" never matter.
# Parameters under "" change nothing that matters here, and are dropped.
_PATH = "file_path absolute_path target_file filename"
_FOLDER = "dir_path directory target_directory"
_ALIASES: dict[str, tuple[str, dict[str, str]]] = {
    "read": (
        "read_file view view_file view_image",
        {"path": _PATH, "offset": "start_line", "end_line": "", "view_range": ""},
    ),
    "list": (
        "ls list_directory list_dir list_files",
        {"path": _FOLDER, "recursive": "", "": "limit ignore respect_git_ignore file_filtering_options"},
    ),
    "glob": (
        "find find_files",
        {"pattern": "glob_pattern", "path": _FOLDER, "": "limit case_sensitive respect_git_ignore"},
    ),
    "grep": (
        "grep_search grep_files search_files search_file_content",
        {
            "pattern": "regex query",
            "path": _FOLDER,
            "include": "glob include_pattern file_pattern",
            "files_only": "names_only",
            "ignore_case": "-i case_insensitive",
            "case_sensitive": "",
            "literal": "fixed_strings",
            "context": "-C",
            "before": "-B",
            "after": "-A",
            "type": "",
            "output_mode": "",
            "": "-n limit head_limit total_max_matches",
        },
    ),
    "fetch": ("web_fetch", {"": "prompt format timeout"}),
    "edit": (
        "edit_file multi_edit str_replace replace replace_in_file search_replace",
        {
            "path": _PATH,
            "old": "old_string old_str old_text",
            "new": "new_string new_str new_text",
            "all": "replace_all allow_multiple",
            "expected_replacements": "",
            "": "instruction",
        },
    ),
    "write": (
        "write_file write_to_file create_file create",
        {"path": _PATH, "content": "file_text contents"},
    ),
    "mkdir": ("create_directory", {"path": _FOLDER}),
    "move": ("move_file", {}),
    "delete": ("delete_file", {"paths": f"path {_PATH}"}),
    "task": ("agent", {"agent": "subagent_type"}),
    "skill": ("activate_skill", {"name": "skill"}),
    "shell": (
        "bash exec_command shell_command local_shell container.exec run_shell_command execute_command",
        {
            "command": "cmd",
            "timeout_ms": "",
            "workdir": f"cwd working_directory {_FOLDER}",
            "background": "run_in_background is_background",
            "unsandboxed": "dangerously_disable_sandbox with_escalated_permissions",
            "sandbox_permissions": "",
            "": "justification requires_approval login yield_time_ms max_output_tokens prefix_rule",
        },
    ),
    "apply_patch": ("patch", {"input": "patch patch_text"}),
    "todo": ("todo_write write_todos update_plan", {"items": "todos plan", "": "merge"}),
    "question": ("ask_user ask_user_question ask_followup_question request_user_input", {}),
    "web_search": ("google_web_search", {}),
}
_REMARKS = "description explanation task_progress"  # dropped from every call
EDITORS = ("str_replace_editor", "str_replace_based_edit_tool")  # their `command` names the tool
_STATUSES = {"in_progress": "doing", "completed": "done", "cancelled": "done"}
_FILE_TYPES = {"python": "py", "rust": "rs", "ruby": "rb", "js": "{js,jsx,mjs,cjs}", "ts": "{ts,tsx,mts,cts}"}
_WHOLE_TREE = 20
_SHELLS = ("bash", "sh", "zsh")
_PATCH = "*** Begin Patch"
_PATCH_COMMAND = re.compile(
    r"""(?:cd\s+(?P<folder>[\w./-]+|'[^'\n]+'|"[^"$`\n]+")\s*&&\s*)?(?:apply_?patch\s*)?"""
    r"""(?:<<-?\s*(['"]?)(?P<end>\w+)\2\s*\n|(?P<quote>'))(?P<patch>\*\*\* Begin Patch.*)(?(end)\n(?P=end)|')""",
    re.S,
)
_BLOCK_MARK = re.compile(r"^(?:[-<]{3,} (SEARCH)>?|(=)={6}|[+>]{3,} (REPLACE)>?)[ \t]*(?:\r?\n|\Z)", re.M)


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _by_alias(table: dict[str, str]) -> dict[str, str]:
    return {_plain(it): own for own, others in table.items() for it in (own, *others.split())}


_TOOLS = _by_alias({tool: names for tool, (names, _) in _ALIASES.items()})
_PARAMETERS = {tool: _by_alias({"": _REMARKS}) | _by_alias(it) for tool, (_, it) in _ALIASES.items()}


def tool_named(name: str) -> str:
    """A name with "__" is that of an MCP tool, even while its server is down."""
    return name if "__" in name else _TOOLS.get(_plain(name.removeprefix("functions.")), name)


@lru_cache(maxsize=1)  # a call is labelled, prepared and judged in turn
def translated(name: str, text: str, folder: Path) -> tuple[str, str]:
    """A call's tool and its arguments as JSON. What is not understood stays, for the tool to reject.

    Raises `ToolError` if the call could mean two things.
    """
    tool = tool_named(name)
    given: Any = text
    with suppress(ValueError, RecursionError):
        given = json.loads(text, strict=False)
    sent: Any = {"input": given} if tool == "apply_patch" and _PATCH in text and type(given) is str else given
    if not isinstance(sent, dict):
        return tool, text
    if name in EDITORS and sent.get("command") in ("view", "create", "str_replace"):
        tool, sent = tool_named(sent["command"]), {key: it for key, it in sent.items() if key != "command"}
    arguments = _renamed(tool, sent)
    # A value of the wrong type ends the reshaping, and the tool then names its own parameters.
    with suppress(TypeError, ValueError, AttributeError, LookupError, OverflowError):
        if tool in ("shell", "apply_patch") and (patch := _patch_in(arguments)):
            tool, arguments = "apply_patch", {"input": patch}
        elif tool == "shell":
            arguments = _shell(dict(arguments), name, folder)
        elif reshape := _SHAPES.get(tool):
            arguments = reshape(dict(arguments))
    return tool, text if arguments == given else json.dumps(arguments)


def _renamed(tool: str, sent: Arguments) -> Arguments:
    names, arguments = _PARAMETERS.get(tool, {}), dict[str, Any]()
    for name, value in sent.items():
        own = names.get(_plain(name), name)
        if own and value is not None and arguments.setdefault(own, value) != value:
            raise ToolError(f"The call gives {own} twice, once as {name}.")
    return arguments


def _is_on(value: object) -> bool:
    return str(value).lower() == "true"


def _read(arguments: Arguments) -> Arguments:
    if "view_range" in arguments:
        arguments["offset"], arguments["end_line"] = arguments.pop("view_range")
    if (last := int(arguments.pop("end_line", 0))) > 0:
        count = last - max(int(arguments.get("offset", 1)), 1) + 1
        if count < 1 or int(arguments.setdefault("limit", count)) != count:
            raise ToolError("The first line, the last line and the limit do not agree.")
    return arguments


def _list(arguments: Arguments) -> Arguments:
    if "recursive" in arguments:
        arguments.setdefault("depth", _WHOLE_TREE if _is_on(arguments.pop("recursive")) else 1)
    return arguments


def _grep(arguments: Arguments) -> Arguments:
    if _is_on(arguments.pop("literal", False)):
        arguments["pattern"] = re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", arguments["pattern"])
    if _is_on(arguments.pop("ignore_case", False)) | (not _is_on(arguments.pop("case_sensitive", True))):
        arguments["pattern"] = "(?i)" + arguments["pattern"]
    if around := max(int(arguments.pop(it, 0)) for it in ("context", "before", "after")):
        arguments["context"] = around
    if arguments.pop("output_mode", "") == "files_with_matches":
        arguments["files_only"] = True
    if "include" not in arguments and (kind := arguments.pop("type", "")):
        arguments["include"] = f"*.{_FILE_TYPES.get(kind, kind)}"
    return arguments


def _edit(arguments: Arguments) -> Arguments:
    if int(arguments.pop("expected_replacements", 1)) != 1:
        raise ToolError("An edit replaces one place, or all of them.")
    if "edits" in arguments:
        edits = arguments["edits"]
        edits = json.loads(edits, strict=False) if isinstance(edits, str) else edits
        edits = [_renamed("edit", it) for it in (edits if isinstance(edits, list) else [edits])]
    elif "diff" in arguments:
        edits = _blocks(arguments.pop("diff"))
    else:
        edits = [{it: arguments.pop(it) for it in ("old", "new", "all") if it in arguments}]
    return arguments | {"edits": edits}


def _blocks(diff: str) -> list[Arguments]:
    """Cline's SEARCH and REPLACE blocks."""
    pieces = _BLOCK_MARK.split(diff)
    marks, texts = [it for at, it in enumerate(pieces) if at % 4 and it], pieces[::4]
    if not marks or marks != ["SEARCH", "=", "REPLACE"] * (len(marks) // 3) or "".join(texts[::3]).strip():
        raise ToolError("diff is not a plain series of SEARCH and REPLACE blocks.")
    return [{"old": old, "new": new} for old, new in zip(texts[1::3], texts[2::3], strict=True)]


def _todo(arguments: Arguments) -> Arguments:
    def item(sent: Arguments) -> Arguments:
        text = next(sent[it] for it in ("text", "content", "step", "description", "title") if it in sent)
        status = sent.get("status", "pending")
        return {"text": text, "status": _STATUSES.get(status, status)}

    with suppress(StopIteration):
        arguments["items"] = [item(it) for it in arguments["items"]]
    return arguments


def _question(arguments: Arguments) -> Arguments:
    if "questions" in arguments:
        if len(arguments["questions"]) != 1:
            raise ToolError("Ask one question in each call.")
        asked = arguments.pop("questions")[0]
        arguments |= {it: asked[it] for it in ("question", "options") if it in asked}
    if isinstance(arguments.get("options"), list):
        arguments["options"] = [it["label"] if isinstance(it, dict) else it for it in arguments["options"]]
    return arguments


def _shell(arguments: Arguments, name: str, folder: Path) -> Arguments:
    is_list = isinstance(arguments["command"], list)
    if "timeout" in arguments and (name != "shell" or is_list):
        timeout = float(arguments["timeout"])
        # Claude Code's Bash counts milliseconds. Agents that write bash use either unit.
        if name == "Bash" or timeout > 3_600 or (timeout >= 1_000 and "workdir" in arguments):
            arguments["timeout_ms"] = arguments.pop("timeout")
        elif timeout >= 1_000:
            raise ToolError("timeout could be seconds or milliseconds. Call shell, which counts seconds.")
    if "timeout" not in arguments and "timeout_ms" in arguments:
        arguments["timeout"] = -(-int(arguments.pop("timeout_ms")) // 1_000)
    if arguments.pop("sandbox_permissions", "") == "require_escalated":
        arguments["unsandboxed"] = True
    command = _script(arguments["command"])
    if folder / (workdir := arguments.pop("workdir", "")) != folder:
        # Without the braces, a later part of the command would run even if the folder is missing.
        whole = f"{{\n{command}\n}}" if re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command) else command
        command = f"cd {shlex.quote(str(folder / Path(workdir).expanduser()))} && {whole}"
    return arguments | {"command": command}


def _script(command: str | list[str]) -> str:
    match command:
        case [shell, "-c" | "-lc", str(script)] if Path(shell).name in _SHELLS:
            return script
        case [str(script)] | str(script):
            return script
    return shlex.join(command)


def _patch_in(arguments: Arguments) -> str:
    """The patch of a call that does nothing but apply one, with its paths relative to the project."""
    command, folder = arguments.get("input") or arguments["command"], arguments.get("workdir", "")
    match command:
        case ["apply_patch" | "applypatch", str(patch)]:
            pass
        case str(patch) if patch.lstrip().startswith(_PATCH):
            pass
        case _:
            found = _PATCH_COMMAND.fullmatch(_script(command).strip())
            if not found or (found["quote"] and "'" in found["patch"]):
                return ""
            patch, inner = found["patch"], (found["folder"] or "").strip("'\"")
            folder = str(Path(folder, inner)) if inner else folder
    headers = r"(?m)^(\*\*\* (?:\w+ File|Move to): *)([^\r\n]+)"
    return re.sub(headers, lambda it: it[1] + str(Path(folder, it[2])), patch) if folder else patch


_SHAPES: dict[str, Callable[[Arguments], Arguments]] = {
    "read": _read,
    "list": _list,
    "grep": _grep,
    "edit": _edit,
    "todo": _todo,
    "question": _question,
}
