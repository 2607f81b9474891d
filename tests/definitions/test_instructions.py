import pytest

from tuppence.core.actions import Mode
from tuppence.core.errors import TuppenceError
from tuppence.definitions.instructions import instructions_for
from tuppence.definitions.reading import MAX_BYTES
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.permissions.rules import Rules


def permissions(project):
    return Permissions(project, Mode.AUTO, [project / "own"])


def texts(project):
    return [found.text for found in instructions_for(permissions(project), project / "no config")]


def test_files_apply_from_the_repository_root_down(tmp_path):
    inner = tmp_path / "repo/app/web"
    inner.mkdir(parents=True)
    (tmp_path / "repo/.git").mkdir()
    files = {
        "AGENTS.md": "above the repository",
        "repo/AGENTS.md": "root",
        "repo/CLAUDE.md": "shadowed",
        "repo/app/CLAUDE.md": "middle",
        "repo/app/web/Agents.md": "inner",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert texts(inner) == ["root", "middle", "inner"]


def test_a_byte_order_mark_and_crlf_read_as_a_clean_file(project):
    (project / "AGENTS.md").write_bytes("\ufeff\r\nOne\r\nTwo\r\n".encode())
    assert texts(project) == ["One\nTwo"]


@pytest.mark.parametrize("target", ["../private.md", ".env"])
def test_a_link_cannot_pull_in_a_private_file(project, target):
    (project / target).write_text("private")
    (project / "AGENTS.md").symlink_to(target)
    assert texts(project) == []


def test_a_link_to_the_projects_own_notes_is_followed(project):
    (project / "notes.md").write_text("ours")
    (project / "AGENTS.md").symlink_to("notes.md")
    assert texts(project) == ["ours"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("é".encode("utf-16"), "UTF-8"), (b"x" * (MAX_BYTES + 1), "larger")],
    ids=["16", "big"],
)
def test_an_unusable_file_is_named_with_its_cause(project, content, cause):
    (project / "AGENTS.md").write_bytes(content)
    with pytest.raises(TuppenceError, match=f"AGENTS.md.*{cause}"):
        texts(project)


def add(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_claudes_own_folder_counts_where_there_is_no_agents_md(project):
    add(project, {".claude/CLAUDE.md": "Indent with tabs."})
    assert texts(project) == ["Indent with tabs."]
    add(project, {"CLAUDE.md": "Be brief. @.claude/CLAUDE.md"})
    assert texts(project) == ["Be brief. @.claude/CLAUDE.md", "Indent with tabs."]
    add(project, {"AGENTS.md": "Ours"})
    assert texts(project) == ["Ours"]


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
@pytest.mark.parametrize(
    ("text", "is_imported"),
    [
        (it, True)
        for it in ("@docs/_a_.md", "See @./docs/_a_.md.", "- x\n  - (@docs/_a_.md#top)", "@my\\ notes")
    ]
    + [(it, False) for it in ("`@docs/_a_.md `", "`` @docs/_a_.md ``", "```\n@docs/_a_.md\n```", "@docs")]
    + [
        (it, False)
        for it in ("    x\n    @docs/_a_.md", "<!-- @docs/_a_.md -->", "me@docs/_a_.md", "@types/x")
    ],
)
def test_a_mention_in_prose_imports_the_file(project, name, text, is_imported):
    add(project, {name: f"Rules\n\n{text}", "docs/_a_.md": "\ufeffStyle\r\n", "my notes": "Style"})
    assert texts(project) == [f"Rules\n\n{text}", *["Style"] * is_imported]


def test_imports_start_at_their_own_file_come_once_and_stop_after_four_hops(project):
    chain = {f"docs/{hop}.md": f"{hop} @{hop + 1}.md @1.md @../AGENTS.md" for hop in range(1, 7)}
    add(project, {"AGENTS.md": "0 @docs/1.md", **chain})
    assert [text[0] for text in texts(project)] == list("01234")


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "../private.md",
        "{above}/private.md",
        "link.md",
        "deploy",
        ".git/config",
        "own/a.md",
        "hr/a.md",
    ],
)
def test_a_secret_or_a_file_outside_is_never_imported(project, name):
    private = dict.fromkeys([".env", "../private.md", ".git/config", "own/a.md", "hr/a.md"], "private")
    text = f"@{name.format(above=project.parent)}\n@a.txt"
    add(project, {"AGENTS.md": text, "deploy": "-----BEGIN PRIVATE KEY-----\n", **private})
    (project / "link.md").symlink_to(".env")
    ruled = permissions(project).with_rules(Rules.parse({"read": {"hr/*": "deny"}}))
    assert [it.text for it in instructions_for(ruled, project / "no config")] == [text, "alpha"]


def test_the_users_own_file_imports_only_documents_beside_it(project):
    add(project, {"own/AGENTS.md": "@style.md @config.toml", "own/style.md": "Style", "own/config.toml": "x"})
    assert [it.text for it in instructions_for(permissions(project), project / "own")][1:] == ["Style"]


def test_an_import_that_cannot_be_used_is_named_and_stops_nothing(project):
    add(project, {"AGENTS.md": "@logo.png @b @c", "logo.png": b"\x89PNG", "b": "b" * MAX_BYTES, "c": "c"})
    _, logo, whole, rest = texts(project)
    assert ("not UTF-8" in logo, len(whole), "256 KiB together" in rest) == (True, MAX_BYTES, True)
