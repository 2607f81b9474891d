import zlib

from tests.workspace.undo.conftest import tree
from tuppence.workspace.undo.recorder import Recorder


def stored(desk):
    return b"".join(path.read_bytes() for path in desk.data.rglob("*") if path.is_file())


def test_a_forgotten_chat_leaves_no_byte_and_the_others_still_undo(desk):
    for number in range(150):
        chat = ("gone", "kept", "gone.1")[number % 3]
        run = Recorder(desk.history.tracked(desk.project), chat, 1, f"title of {chat} " * 4)
        desk.tool(run, f"echo {number} > {number % 3}", str(number % 3))
        run.finish()
    desk.commands("echo private words > note", chat="gone")
    desk.sh("rm note")
    traces = b"title of gone", zlib.compress(b"private words\n", 1)[2:]  # without its header
    assert all(trace in stored(desk) for trace in traces)
    desk.history.forget(["gone"])
    assert not any(trace in stored(desk) for trace in traces)
    assert desk.history.runs("gone") == desk.history.runs("gone.1") == []
    assert (desk.history.restore(desk.history.runs("kept")).left, "1" in tree(desk.project)) == ([], False)
