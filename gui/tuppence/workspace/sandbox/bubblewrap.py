"""The sandbox on Linux."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.errors import ToolError
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.sandbox.view import Right, View

MOST_MOUNTS = 1_000

# Without --die-with-parent, which would end background jobs, and without --new-session, as it has its own.
# Root keeps its capabilities unless they are dropped, and could then unmount what hides a file.
_BASE = ("--unshare-all", "--cap-drop", "ALL")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")
TRIAL = (*_BASE, "--ro-bind", "/", "/", *_DEVICES, "--perms", "0755", "--tmpfs", "/run")
_SOCKET_PATH = re.compile(rb" (/.*)")


def wrap(program: str, launch: Launch, view: View, scratch: Scratch) -> Launch:
    folder = launch.folder
    view.lower([scratch.root, *_host_sockets()], Right.NONE)
    mounts: dict[str, tuple[str, ...]] = {it: ("--bind", it) for it in view.pinned(folder)}
    shown = [path for path, right in view.rights.items() if right is not Right.NONE]
    for path, right in view.rights.items():
        if path in view.replacements:
            mounts[path] = ("--ro-bind", scratch.keep(view.replacements[path]))
        elif right is not Right.NONE:
            mounts[path] = ("--bind" if right is Right.WRITE else "--ro-bind", path)
        elif os.path.isdir(path):
            is_on_the_way = any(it.startswith(f"{path}/") for it in shown)
            mounts[path] = ("--perms", "0111" if is_on_the_way else "0000", "--tmpfs")
        else:  # opening it is denied, and dotenv loaders pass over what is not a regular file
            mounts[path] = ("--ro-bind", "/dev/null")
    for place, (source, is_writable) in view.binds.items():
        mounts[place] = ("--bind" if is_writable else "--ro-bind", source)
    _mount_caches(view, mounts)
    if len(mounts) > MOST_MOUNTS:
        raise ToolError(
            f"The sandbox would have to guard over {MOST_MOUNTS:,} secret files and config folders here. "
            "Open a smaller folder, or call again with unsandboxed=true."
        )

    home = os.path.realpath(Path.home())
    links = [it for it in view.links if view.right_at(it) is None and not it.startswith(("/dev/", "/proc/"))]
    _clear_ways([home, *mounts, *links], scratch)
    start = (*view.entrance, program, *_BASE, "--share-net") if view.entrance else (program, *_BASE)
    arguments = [*start, *_DEVICES, "--bind", str(scratch.temp), "/tmp", "--dir", home]
    for path in sorted(mounts):  # a folder before what is in it
        arguments += (*mounts[path], path)
    for link in links:
        arguments += ("--symlink", view.links[link], link)
    # Without --remount-ro, a write outside the chat's folder would seem to work and then vanish.
    arguments += ("--remount-ro", "/", "--chdir", str(folder), "--", *launch.arguments)
    return replace(launch, arguments=arguments, has_init=True)


def _mount_caches(view: View, mounts: dict[str, tuple[str, ...]]) -> None:
    """Commands write a cache, so only its direct children become mount points, which no command can replace."""
    mounts.update((place, ("--bind", source)) for place, source in view.caches.items())
    starts = tuple(f"{place}/" for place in view.caches)
    links = [it for it in view.links if view.right_at(it) is None]
    for path in [it for it in (*mounts, *links) if it.startswith(starts)]:
        place = max((it for it in view.caches if path.startswith(f"{it}/")), key=len)
        name, _, deeper = path[len(place) + 1 :].partition("/")
        if deeper:
            mounts.setdefault(f"{place}/{name}", ("--tmpfs",))
        with suppress(OSError):
            if (point := Path(view.caches[place], name)).is_symlink() or os.path.isdir(f"{place}/{name}"):
                point.unlink()  # a link or a file that is in the way


def _clear_ways(paths: Iterable[str], scratch: Scratch) -> None:
    """Remove links on the way to mounts in /tmp. Bubblewrap before 0.12 follows them out of the sandbox."""
    inside = (it.split("/")[2:] for it in paths if it.startswith("/tmp/"))
    ways = {way for names in inside for way in accumulate(names, "{}/{}".format, initial=str(scratch.temp))}
    for place in sorted(ways)[1:]:  # a folder before what is in it; the first is the temp folder itself
        if os.path.islink(place):
            os.unlink(place)
        if not os.path.lexists(place):
            scratch.mount_ways.add(Path(place))


def _host_sockets() -> Iterator[str]:
    """The host's sockets, which a read-only mount does not block. Abstract ones go with the network."""
    for name in map(os.fsdecode, set(_SOCKET_PATH.findall(Path("/proc/net/unix").read_bytes()))):
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(name).st_mode):
                yield name
