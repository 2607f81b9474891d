import subprocess
import sys

import pytest

from tests.fakes.pdfs import locked_pdf, pdf

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def run(project, *names):
    command = [sys.executable, "-m", "tuppence", "run", "Sum up", *(f"--attach={it}" for it in names)]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def test_files_are_sent_as_masked_text(config, project, server):
    (project / "a.pdf").write_bytes(pdf(f"Tea is 2\n{TOKEN}"))
    server.script("Done.")
    assert run(project, "a.pdf", "a.txt").stdout == "Done.\n"
    sent = server.requests[0].texts[1]
    assert '<attachment name="a.pdf">\n[Page 1 of 1]\nTea is 2\n' in sent
    assert ("alpha" in sent, TOKEN in sent) == (True, False)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.pdf", "encrypted"), (".env", "secrets"), ("gone", "its path")]
)
def test_a_file_that_cannot_be_attached_ends_the_run_before_any_request(config, project, server, name, cause):
    (project / "a.pdf").write_bytes(locked_pdf())
    (project / ".env").write_text("A=1")
    done = run(project, name)
    assert (done.returncode, cause in done.stderr, server.requests) == (2, True, [])
