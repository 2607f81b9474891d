import pytest

from tuppence.core.errors import TuppenceError
from tuppence.definitions.instructions import instructions_for
from tuppence.definitions.reading import MAX_BYTES


def texts(project):
    return [found.text for found in instructions_for(project, project / "no config")]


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
