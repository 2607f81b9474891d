"""Takes a shell command apart, so that each thing it does can be judged."""

import os
import re
import shlex
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from tuppence.workspace.disk.protected import is_secret_path

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_LONGEST = 20_000
_JOINERS = {"program", "list", "pipeline", "subshell", "redirected_statement"}
_LITERALS = {"command_name", "word", "number", "string", "string_content", "raw_string", "concatenation"}
# Their arguments are commands, or change what later words mean.
_RUNNERS = {
    ".", "alias", "bash", "builtin", "busybox", "command", "coproc", "dash", "doas", "env", "eval", "exec",
    "fish", "hash", "ksh", "nice", "nohup", "setsid", "sh", "source", "stdbuf", "su", "sudo", "time",
    "timeout", "trap", "watch", "xargs", "zsh",
    "cmd", "powershell", "pwsh", "start", "wsl",
}  # fmt: skip
_RUNNING_OPTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_LOOKING = {(it,) for it in ("blame", "diff", "log", "ls-files", "shortlog", "show", "status")}
# They test or check what their arguments name, so their own name says what a command does.
_CHECKERS = {
    "ava", "bats", "behave", "black", "ctest", "eslint", "flake8", "gofmt", "isort", "jest", "ls", "mocha", "mypy",
    "phpstan", "phpunit", "prettier", "py.test", "pylint", "pyright", "pytest", "rspec", "rubocop", "rustfmt",
    "shellcheck", "stylelint", "tsc", "vitest", "wc",
}  # fmt: skip
_SINKS = {"/dev/null", "/dev/stdout", "/dev/stderr"}
# tree-sitter and bash disagree on where words end around these.
_DOUBTFUL = re.compile(r"[\0-\x08\x0b-\x1f\x7f]|\\\s|(?:^|\s)\\|&\s*-\S|[^\S \t\n]")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\$`]|\\[^$`])*"|\\.""")
_ACTIVE = re.compile(r"""[\s$`"'\\;&|<>()]|^#|\{.*(?:,|\.\.)""")
_WILD = re.compile(r"[*?\[~]")


class Script(Struct):
    parts: list[tuple[str, ...]] = []  # each simple command's words, without their quotes
    reads: list[str] = []  # the files of its redirections
    writes: list[str] = []
    understood: bool = True  # if False, it may do more than is listed


def parse(command: str) -> Script:
    from tree_sitter import Parser

    if len(command) > _LONGEST:
        return Script(understood=False)
    root = Parser(_bash()).parse(command.encode()).root_node
    script = Script(understood=not (root.has_error or _DOUBTFUL.search(command)))
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            _add_command(node, script)
        elif node.type == "file_redirect":
            _add_redirection(node, script)
        elif node.type == "comment":
            script.understood &= command.encode()[: node.start_byte][-1:] in b" \t\n"
        elif node.type == "file_descriptor":
            script.understood &= _text(node).isdigit()
        elif node.type not in _JOINERS | _LITERALS:
            script.understood = False
        pending += reversed(node.named_children)
    script.understood &= _is_covered(root, command)
    if (script.reads or script.writes) and any(part[0] in ("cd", "pushd", "popd") for part in script.parts):
        script.understood = False
    return script


def spelt(words: tuple[str, ...]) -> str:
    """The words as one string to match patterns against. Only words with spaces are quoted."""
    return " ".join(word if word.split() == [word] else shlex.quote(word) for word in words)


def only_looks(words: tuple[str, ...]) -> bool:
    return words[:1] == ("git",) and words[1:2] in _LOOKING


def prefix(words: tuple[str, ...]) -> str:
    """The start that says what a command does, as in `git diff` or `python -m pytest`."""
    if words[0].rpartition("/")[2] in _CHECKERS:
        return spelt(words[:1])
    telling = (at for at, word in enumerate(words) if at and word[:1] != "-" and word not in ("run", "exec"))
    return spelt(words[: next(telling, len(words)) + 1])


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _is_covered(root: "Node", command: str) -> bool:
    """Whether the tree covers the whole command. tree-sitter can skip characters without an error."""
    leaves, pending = [], [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        if not node.children and node is not root:
            leaves.append(_text(node))
    return "".join("".join(leaves).split()) == "".join(command.split())


def _word(node: "Node", script: Script) -> str:
    text = _text(node)
    if _ACTIVE.search(_QUOTED.sub("x", text)) or len(words := shlex.split(text)) != 1:
        script.understood = False
        return text
    return words[0]


def _add_command(node: "Node", script: Script) -> None:
    nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    words = tuple(_word(each, script) for each in nodes)
    # Words that touch are one word to bash, and a line end starts another command.
    between = (
        (node.text or b"")[before.end_byte - node.start_byte : after.start_byte - node.start_byte]
        for before, after in zip(node.children, node.children[1:], strict=False)
    )
    if (
        not words
        or any(not gap or gap.strip(b" \t") for gap in between)
        or re.search(r"[*?\[={}!]", words[0])
        or words[0].rpartition("/")[2].lower().removesuffix(".exe") in _RUNNERS
        or _RUNNING_OPTIONS.intersection(words)
    ):
        script.understood = False
    if words:
        script.parts.append(words)
    if only_looks(words):
        _add_files_of_git(words[2:], script)


def _add_files_of_git(arguments: tuple[str, ...], script: Script) -> None:
    """Add the files that git's arguments name. A rule for `git diff` must not open every file."""
    for word, following in zip(arguments, (*arguments[1:], ""), strict=False):
        option, has_value, value = word.partition("=")
        if option == "--output":
            script.writes.append(value if has_value else following)
            continue
        named = value if word.startswith("-") else os.path.expanduser(word)
        path = named if os.path.isabs(named) else named.rpartition(":")[2]  # as in HEAD:.env
        names = re.split(r"[/\\]", path)
        if path not in _SINKS and (os.path.isabs(path) or ".." in names or is_secret_path(names)):
            script.reads.append(path)
        # The shell could widen `.e*` to a secret file, or `.*` to the folder above.
        script.understood &= not any(name.startswith(".") and re.search(r"[*?\[]", name) for name in names)


def _add_redirection(node: "Node", script: Script) -> None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    targets = [_word(each, script) for each in node.children_by_field_name("destination")]
    if operator in (">&-", "<&-") and not targets:
        return
    # Words after the file are more arguments, which tree-sitter does not give to the command.
    if len(targets) != 1 or _WILD.search(targets[0]) or "\n" in _text(node):
        script.understood = False
    elif targets[0] not in _SINKS and not (operator.endswith("&") and re.fullmatch("[0-9]+", targets[0])):
        (script.reads if operator == "<" else script.writes).append(targets[0])
