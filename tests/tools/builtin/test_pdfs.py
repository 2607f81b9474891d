import pytest

from tests.fakes.pdfs import locked_pdf, pdf
from tuppence.core.errors import ToolError
from tuppence.workspace.content import pdfs


@pytest.mark.parametrize("name", ["a.pdf", "A.PDF", "download"])
async def test_a_pdf_is_read_by_pages(project, name):
    project.add(name, pdf("Café prices\nTea is 2", "", "The end"))
    assert await project.run("read", path=name) == (
        "[Page 1 of 3]\nCafé prices\nTea is 2\n"
        "[Page 2 of 3: no text, perhaps a picture]\n[Page 3 of 3]\nThe end\n"
    )


async def test_grep_gives_the_offset_of_a_page_and_a_changed_file_is_read_again(project):
    project.add("a.pdf", pdf("one", "two"))
    assert await project.run("grep", pattern="Page 2", path="a.pdf") == "a.pdf:3:[Page 2 of 2]"
    assert (await project.run("grep", pattern="two|PDF")).startswith("No matches")
    assert await project.run("read", path="a.pdf", offset=4) == "two\n"
    project.add("a.pdf", pdf("one", "another"))
    assert await project.run("read", path="a.pdf", offset=4) == "another\n"


async def test_a_secret_in_a_pdf_is_masked(project):
    project.add("a.pdf", pdf(f"Use ghp_{'a1B2c3D4e5F6' * 3} here"))
    text = await project.run("read", path="a.pdf")
    assert (" here" in text, "a1B2c3D4e5F6" in text) == (True, False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf(b"0 0 99 99 re f"), "a scan. Run OCR"),
        (locked_pdf(), "encrypted. Save a copy"),
        (pdf("Cut short")[:60], "damaged"),
        (b"<html>Sign in</html>", "not a PDF"),
        (b"", "not a PDF"),
    ],
    ids=["scanned", "encrypted", "cut", "html", "empty"],
)
async def test_a_pdf_without_text_is_explained(project, content, cause):
    project.add("a.pdf", content)
    with pytest.raises(ToolError, match=f"a.pdf could not be read: .*{cause}"):
        await project.run("read", path="a.pdf")


async def test_a_pdf_that_takes_too_long_is_given_up(project, monkeypatch):
    project.add("a.pdf", pdf("one"))
    with monkeypatch.context() as patch:
        patch.setattr(pdfs, "MOST_SECONDS", 0)
        with pytest.raises(ToolError, match="more than 0 seconds"):
            await project.run("read", path="a.pdf")
    assert "one" in await project.run("read", path="a.pdf")
