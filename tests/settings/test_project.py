import pytest

from tuppence.core.errors import SettingsError
from tuppence.settings.project import project_rules, project_servers
from tuppence.settings.schema import PROJECT_FILE


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"# \xe9", "not UTF-8"), (b"#" * 1_000_001, "larger than 1 MB"), (b"a = " + b"[" * 5000, "too deeply")],
    ids=["encoding", "size", "depth"],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    (tmp_path / PROJECT_FILE).parent.mkdir()
    (tmp_path / PROJECT_FILE).write_bytes(content)
    with pytest.raises(SettingsError, match=cause):
        project_rules(tmp_path, trusted=True)
    assert cause in project_servers(tmp_path)[PROJECT_FILE][1]
