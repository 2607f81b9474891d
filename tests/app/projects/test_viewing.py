import pytest

from tuppence.app.projects.viewing import ViewedFile
from tuppence.core.secrets import Masker
from tuppence.workspace.disk.textfile import TextFile


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_huge_line_is_decoded_in_small_pieces_of_whole_characters(tmp_path, monkeypatch, encoding):
    sizes, decode, line = [], TextFile.decode, "wörd → 😀" * 400_000
    monkeypatch.setattr(TextFile, "decode", lambda content: sizes.append(len(content)) or decode(content))
    (tmp_path / "a.json").write_text(line, encoding)
    text = await ViewedFile(tmp_path, tmp_path / "a.json").news(Masker())
    assert [text.between(0, text.length)] == [line]
    assert max(sizes) < 500_000
