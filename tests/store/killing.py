"""Runs Tuppence's command line, or a click on Commit, and kills it at a chosen moment.

python -m tests.store.killing MOMENT FOLDER ARGUMENTS...

A moment comes just before and just after each change to a file in FOLDER, and from the first on, each start of a process.
A timer would seldom hit these, since most last for microseconds.
The moment `mid-write` comes halfway through the first write over a file's own bytes.
"""

import asyncio
import os
import signal
import sys
from itertools import count

from tuppence.__main__ import main

CHANGES = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "subprocess.Popen"}


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def die_once_started(frame, event, _):
    if event == "return" and frame.f_code.co_name == "_execute_child":
        die()


def kill_at(moment, folder):
    """Returns a counter of the moments that have passed."""
    moments, has_begun = count(0, 2), False

    def is_in_folder(event, arguments):
        if event == "subprocess.Popen":
            return has_begun
        handles = (it for it in arguments[1:] if event != "open" and isinstance(it, int) and 2 < it < 400)
        path = next((os.path.realpath(f"/proc/self/fd/{it}") for it in handles), arguments[0])
        # A name without a folder is opened through a handle that the event leaves out. It counts as here.
        return not isinstance(path, int) and os.path.abspath(os.fsdecode(path)).startswith(folder)

    def watch(event, arguments):
        nonlocal has_begun
        is_change = event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and is_in_folder(event, arguments):
            has_begun = True
            if (now := next(moments)) == moment:
                die()
            if now + 1 == moment:
                sys.setprofile(die_once_started if event == "subprocess.Popen" else die)

    sys.addaudithook(watch)
    return moments


def kill_mid_write():
    from tuppence.workspace.disk import files
    from tuppence.workspace.undo.restoring import restore

    def write_half(file, content):
        die(os.write(file.fileno(), content[: len(content) // 2]))

    files._write = write_half
    restore._fill = lambda store, state, file: write_half(file, store.content(state.key))


async def click_commit(chat_id):
    from tuppence.app.application import Application
    from tuppence.app.git.checkout import Checkout
    from tuppence.core.changes import ChangeScope

    app = Application()
    app.settings.load()
    chat, scope = app.chats.open(chat_id), ChangeScope.UNCOMMITTED
    files = [it for it in (await app.changes.list(chat.info, scope)).files if it.path != "mine.txt"]
    await Checkout(app, app.chats, chat).commit(files, scope, "Work")
    await app.close()


if __name__ == "__main__":
    moment, folder, *sys.argv[1:] = sys.argv[1:]
    if moment == "mid-write":
        kill_mid_write()
    moments = kill_at(int(moment) if moment.isdigit() else -1, folder)
    try:
        sys.exit(asyncio.run(click_commit(sys.argv[2])) if sys.argv[1] == "click-commit" else main())
    finally:
        print(f"{next(moments)} moments", file=sys.stderr)
