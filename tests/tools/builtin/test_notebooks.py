import json
import random

import pytest

from tuppence.core.errors import ToolError
from tuppence.workspace.content.notebooks import as_notebook
from tuppence.workspace.disk.textfile import TextFile

PLOT = {"output_type": "display_data", "data": {"image/png": "iVBOtotal" * 5000, "text/plain": ["<Figure>"]}}


def code(source, *outputs):
    lines = source.splitlines(keepends=True)
    return {
        "cell_type": "code",
        "execution_count": 1,
        "metadata": {},
        "outputs": list(outputs),
        "source": lines,
    }


def printed(text):
    return {"name": "stdout", "output_type": "stream", "text": [text]}


def saved(*cells, **style):
    style = {"indent": 1, "ensure_ascii": False} | style
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, **style) + "\n"


TITLE = {"cell_type": "markdown", "metadata": {}, "source": "# Café"}
SALES = saved(TITLE, code('total = 2\nprint("sum", total)', printed("sum 2\n")), code("plot()", PLOT))


async def test_read_and_grep_see_cells_and_no_base64(project):
    project.add("a.ipynb", SALES)
    assert await project.run("read", path="a.ipynb") == (
        '# %% [markdown]\n# Café\n\n# %%\ntotal = 2\nprint("sum", total)\n\n[Output]\nsum 2\n\n'
        "# %%\nplot()\n\n[Output]\n<Figure> [image/png not shown]\n\n"
    )
    for path in ("", "a.ipynb"):
        found = await project.run("grep", pattern="total", path=path)
        assert found == 'a.ipynb:5:total = 2\na.ipynb:6:print("sum", total)'


async def test_long_output_keeps_its_ends_and_halves_no_secret(project):
    log = f"{'x' * 575} ghp_{'a1B2c3D4e5F6' * 3}\n" + "step\n" * 9000 + "1%\r100%\n"
    error = {"output_type": "error", "ename": "KeyError", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'a'"]}
    project.add("a.ipynb", saved(code("train()", printed(log), error)))
    text = await project.run("read", path="a.ipynb")
    assert text.endswith("step\n100%\nKeyError: 'a'\n\n")
    assert (len(text) < 1400, "characters left out" in text, "a1B2c3" in text) == (True, True, False)


@pytest.mark.parametrize(
    "content", ['{"cells": [\n<<<<<<< HEAD\n', '{"worksheets": []}', "[" * 3000, saved()]
)
async def test_a_notebook_without_readable_cells_is_plain_text(project, content):
    project.add("a.ipynb", content)
    assert await project.run("read", path="a.ipynb") == content


@pytest.mark.parametrize("seed", range(5))
def test_a_change_to_one_cell_gives_the_file_that_its_editor_would_write(seed):
    chance = random.Random(seed)
    pieces = ["a", "é", "😀", '"', "\\", "\n", "\n", " ", "# %%", "# %% [markdown]", '"source": [', "]", "\t"]

    def source():
        return "".join(chance.choices(pieces, k=chance.randint(0, 8)))

    for _ in range(100):
        style = {"indent": chance.choice([None, 1, 2, "\t"]), "ensure_ascii": chance.random() < 0.5}
        line_end, encoding = chance.choice(["\n", "\r\n"]), chance.choice(["utf-8", "utf-8-sig"])
        cells = [TITLE, *(code(source(), printed(source())) for _ in range(chance.randint(1, 4)))]
        before = saved(*cells, **style).replace("\n", line_end).encode(encoding)
        notebook = as_notebook(TextFile.decode(before))
        assert notebook.encode(notebook.text) == before

        at, new = chance.randrange(1, len(cells)), source().replace("%", "")
        sources = ["".join(it["source"]) for it in cells[1:]]
        sources[at - 1] = new
        cells[at] = cells[at] | {"source": new.splitlines(keepends=True)}
        text = f"{notebook.marker} [markdown]\n# Café\n\n" + "".join(
            f"{notebook.marker}\n{it}\n\n" for it in sources
        )
        after = notebook.encode(text)
        assert json.loads(after) == json.loads(saved(*cells))
        if style["indent"]:
            assert after == saved(*cells, **style).replace("\n", line_end).encode(encoding)


async def test_edit_matches_source_and_leaves_the_rest(project):
    path = project.add("a.ipynb", SALES)
    await project.run("read", path="a.ipynb")
    await project.edit("a.ipynb", '2\nprint("sum"', '3\nprint("sum"')
    await project.edit("a.ipynb", "sum", "all")  # the output has it too
    assert path.read_text() == SALES.replace("= 2", "= 3").replace('\\"sum', '\\"all')
    with pytest.raises(ToolError, match="Nothing was changed"):
        await project.edit("a.ipynb", "<Figure>", "x")


async def test_edit_adds_and_removes_cells_and_others_keep_their_outputs(project):
    path = project.add("a.ipynb", SALES)
    await project.edit("a.ipynb", "plot()", "import os\n\n# %%\nplot(os)")
    title, total, added, plot = json.loads(path.read_text())["cells"]
    assert (added["source"], added["outputs"], len(added["id"])) == (["import os"], [], 8)
    assert plot == code("plot(os)", PLOT)
    assert path.read_text() == saved(title, total, added, plot)
    await project.edit("a.ipynb", "# %%\nimport os\n\n", "")
    assert path.read_text() == SALES.replace("plot()", "plot(os)")
    with pytest.raises(ToolError, match="each cell starts"):
        await project.edit("a.ipynb", "# Café\n\n", "# Tea")


async def test_write_takes_json_or_cells(project):
    path = project.add("a.ipynb", SALES)
    await project.run("read", path="a.ipynb")
    await project.run("write", path="a.ipynb", content=saved(code("a = 1")))
    assert path.read_text() == saved(code("a = 1"))
    await project.run("write", path="a.ipynb", content="# %%\na = 2\n")
    assert path.read_text() == saved(code("a = 2"))


async def test_a_new_notebook_may_be_written_as_cells_but_not_with_outputs(project):
    with pytest.raises(ToolError, match="Leave them out"):
        await project.run("write", path="a.ipynb", content="# %%\nprint(1)\n\n[Output]\n1\n")
    await project.run("write", path="a.ipynb", content="# %% [markdown]\n# Tea\n\n# %%\na = 1\n")
    cells = json.loads(text := (project / "a.ipynb").read_text())["cells"]
    assert [(it["cell_type"], it["source"]) for it in cells] == [("markdown", ["# Tea"]), ("code", ["a = 1"])]
    assert text == saved(*cells)
