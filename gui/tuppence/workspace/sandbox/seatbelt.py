"""The sandbox on macOS."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from tuppence.workspace.disk import protected
from tuppence.workspace.git.config import users_files
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.sandbox.view import Right, View

# The last rule that matches decides. No Mach service is allowed but those for user names and power, which
# keeps out the keychain, preferences, the pasteboard and the launching of applications. kern.procargs would
# give the environment that Tuppence started with, keys included. Java writes kern.grade_cputype to read it.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.PowerManagement.control"))
(allow file-read-data (literal "/"))
(allow system-socket (socket-domain AF_UNIX))
"""
TRIAL = ("-p", f"{_BASE}(allow file-read*)")
_READ = "file-read-data file-read-xattr"
_RULES = {
    Right.NONE: (f"deny {_READ} file-write*",),
    Right.READ: (f"allow {_READ}", "deny file-write*"),
    Right.WRITE: (f"allow {_READ} file-write*",),
}


def wrap(program: str, launch: Launch, view: View, scratch: Scratch) -> Launch:
    parameters: list[str] = []
    rules: list[str] = []

    def add(path: str, actions: tuple[str, ...], match: str = "subpath") -> None:
        """Paths go in as parameters, so that no file name is read as part of the profile."""
        rules.extend(f'({action} ({match} (param "P{len(parameters)}")))\n' for action in actions)
        parameters.append(f"-DP{len(parameters)}={path}")

    environment, rights = dict(launch.environment), dict(view.rights)
    # Seatbelt cannot replace a file. Git is pointed at a cleaned copy, but needs a repository's own.
    for path, content in view.replacements.items():
        if path in map(os.path.realpath, users_files(environment)):
            environment["GIT_CONFIG_GLOBAL"] = copy = scratch.keep(content)
            rights[copy] = Right.READ
        if not os.path.isfile(os.path.join(os.path.dirname(path), "HEAD")):
            rights[path] = Right.NONE
    for path in sorted(rights):  # a folder before what is in it
        add(path, _RULES[rights[path]])
    # A rule by name also covers the files that arrive later. A rename would take a file out from under it.
    for top in view.searched:
        rules.append(f"(deny {_READ} file-write-unlink {_secret_below(f'P{len(parameters)}')})\n")
        parameters.append(f"-DP{len(parameters)}={top}")
    for path in (*view.public, *(it for it in rights if protected.is_secret_file(os.path.basename(it)))):
        if (right := rights.get(path) or view.right_at(path)) in (Right.READ, Right.WRITE):
            add(path, _RULES[right], "literal")
    add(str(scratch.temp), (*_RULES[Right.WRITE], "allow network-bind network-outbound"))
    rules += ["(allow system-socket (socket-domain AF_INET))\n"] * bool(view.open_ports)
    rules += (f'(allow network-outbound (remote ip "localhost:{port}"))\n' for port in view.open_ports)
    for path in sorted(view.pinned(launch.folder)):
        add(path, ("deny file-write-unlink",), "literal")
    arguments = [program, "-p", _BASE + "".join(rules), *parameters, "--", *launch.arguments]
    return replace(launch, arguments=arguments, environment=environment)


def _secret_below(parameter: str) -> str:
    """A filter that agrees with `is_secret_path`, outside the folders that the search for secret files skips."""

    def named(pattern: str, *, or_within: bool = False) -> str:
        # As in `protected`, a name's final dots and spaces and its ":stream" do not count.
        rest = f"/(.*/)?{pattern}[. ]*(:[^/]*)?{'(/.*)?' * or_within}$"
        return f'(regex (string-append "^" (regex-quote (param "{parameter}")) #"{rest}"))'

    files = (
        named(_one_of([*protected.SECRET_FILES, *protected.ENV_FILES])),
        named(_one_of([*protected.ENV_STARTS, *protected.KEY_STARTS]) + "[^/]*"),
        named("[^/:]*" + _one_of([*protected.ENV_ENDS, *protected.KEY_ENDS])),
    )
    sample = named("[^/:]*" + _one_of(protected.PUBLIC_ENDS))
    # A folder named .env is a virtual environment.
    file = f"(require-all (require-any {' '.join(files)}) (require-not {sample}) (require-not (vnode-type DIRECTORY)))"
    folder = named(_one_of(protected.SECRET_FOLDERS), or_within=True)
    skipped = named(_one_of([*protected.PACKAGE_FOLDERS, ".git"]), or_within=True)
    return f"(require-all (require-any {file} {folder}) (require-not {skipped}))"


def _one_of(names: Iterable[str]) -> str:
    """In any letter case, for which Seatbelt has no flag."""
    spelled = (
        "".join(f"[{it}{it.upper()}]" if it.isalpha() else it for it in name) for name in sorted(names)
    )
    return f"({'|'.join(spelled).replace('.', '[.]')})"
