"""The Files tree, the viewer and PDFs. Floors: listing, reading or parsing alone, and the idle window."""

import os
import re
import shutil
import sys
from functools import partial

from tests.benchmarks import real_inputs
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, typical
from tests.benchmarks.real_inputs import milliseconds
from tests.e2e.parts.package_index import write
from tests.fakes.pdfs import pdf
from tests.fakes.wire import Answer, call

_PAGE_LINES = 60
_BARE_PDF = """
import sys, pypdfium2
for page in pypdfium2.PdfDocument(sys.argv[1]):
    print(page.get_textpage().get_text_range())
"""


def measure(bench):
    for figures, usual in (_tree, 2_000), (_viewer, 5), (_pdf, 50):
        for size in usual, 10 * usual:
            (folder := bench.project / "large").mkdir()
            try:
                yield from figures(bench, folder, size)
            finally:
                shutil.rmtree(folder)


def _tree(bench, folder, count):
    write(folder, {name.replace("/", "."): "" for name in real_inputs.sources(count)})
    floor = partial(milliseconds, lambda: sorted(os.listdir(folder)))
    return _in_window(bench, f"Open a folder of {count:,} files in the tree", "unfold", folder, floor)


def _viewer(bench, folder, megabytes):
    (file := folder / "all.py").write_text(real_inputs.text(megabytes * 10**6))
    floor = partial(milliseconds, lambda: file.read_text().splitlines())
    return _in_window(bench, f"View a file of {megabytes} MB", "view", file, floor)


def _pdf(bench, folder, count):
    lines = re.sub(r"[^ -~\n]|[()\\]", " ", real_inputs.text(count * _PAGE_LINES * 100)).splitlines()
    pages = ("\n".join(lines[n * _PAGE_LINES :][:_PAGE_LINES]) for n in range(count))
    (file := folder / "manual.pdf").write_bytes(pdf(*pages))

    def floor():
        return bench.command(sys.executable, "-c", _BARE_PDF, file)[1]

    def read():
        calls = [Answer("", [call("read", path=str(file), offset=it)]) for it in (1, 2_000)]
        exchange = Exchange(bench.server, [*calls, "Done."], keep=[1])
        bench.run()
        assert f"Page 1 of {count}".encode() in exchange.bodies[0]
        return dict(zip(("first", "later"), exchange.steps(), strict=True))

    yield from _in_window(bench, f"Attach a PDF of {count} pages", "attach", file, floor)
    found = typical(3, ours=read, floor=floor)
    for which, step in found["ours"].items():
        yield Figure(f"Read a PDF of {count} pages, `tuppence run`: {which} step", step, found["floor"])


def _in_window(bench, name, scene, path, floor):
    found = typical(3, ours=partial(bench.window, f"files.{scene}", str(path)), floor=floor)
    ours = found["ours"]
    yield Figure(name, ours["shown"], found["floor"])
    yield Figure(f"{name}: longest stall", ours["stall"], ours["idle"], at_most=33)
