import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuppence.workspace.private_git import staging

NAMES = st.lists(st.text("ab é", min_size=1, max_size=9), min_size=1, max_size=3).map("/".join)


@pytest.mark.parametrize("version", ["2", "4"])
@settings(max_examples=25)
@given(
    paths=st.sets(NAMES.map(lambda it: f"{it}.x"), min_size=1, max_size=6), extra=st.sampled_from([0, 5000])
)
def test_git_reads_a_written_index_as_it_wrote_it(tmp_path_factory, version, paths, extra):
    folder = tmp_path_factory.mktemp("repository")

    def git(*arguments, given=""):
        return subprocess.check_output(["git", *arguments], cwd=folder, input=given, text=True)

    git("init", "-q")
    lines = (
        f"100644 {'1' * 40} {number % 4}\t{'d/' * extra * (number == 1)}{it}\n"
        for number, it in enumerate(sorted(paths))
    )
    git("update-index", "--index-version", version, "--index-info", given="".join(lines))
    before, index = git("ls-files", "--stage", "--debug"), folder / ".git/index"
    index.write_bytes(staging.written(staging.read(index.read_bytes(), 20), 20))
    assert git("ls-files", "--stage", "--debug") == before
    index.write_bytes(staging.passing_over(index.read_bytes(), 20, [min(paths).encode()]))
    assert git("ls-files", "-t", "-z", "--", min(paths)) == f"S {min(paths)}\0"
