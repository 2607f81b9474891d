"""Takes the credentials out of the environment and of tools' settings, and leaves what builds need."""

import re
from collections.abc import Mapping
from functools import lru_cache

from tuppence.core.secret_names import is_secret_name
from tuppence.core.secret_shapes import holds_credential
from tuppence.workspace.disk.files import version_of

_OF_THE_DESKTOP = re.compile(
    r"(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_.*|SSH_A(UTH_SOCK|GENT_PID)|GPG_AGENT_INFO|XDG_RUNTIME_DIR"
)
# As in `Password=…;`, `-Dhttp.proxyPassword=…`, `token = …` and `<password>…`.
_INNER_NAME = re.compile(r"(?<![\w.-])([\w.-]+)[\"']?(?:\s*=|:\s|>)\s*[^\s=]")
_ONE_WORD = re.compile(r"[\w+=.-][\w+/=.-]{19,}", re.ASCII)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_USER_IN_URL = re.compile(r"(?<=://)(?:[^\s/@:]*:[^\s/]*|[^\s/@:]{20,})@")
_LARGEST_FILE = 1_000_000


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """The secret values to mask in a command's output. A value that is a path is not a secret."""
    return [it for name, it in environment.items() if is_secret_name(name) and not it.startswith(("/", "~"))]


def for_the_sandbox(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in environment.items()
        if not (_OF_THE_DESKTOP.fullmatch(name) or _is_credential(name, value))
    }
    # Git refuses to run when one of its numbered settings is missing.
    if any(name.startswith("GIT_CONFIG_") for name in environment.keys() - kept.keys()):
        kept.pop("GIT_CONFIG_COUNT", None)
    return kept


def cleaned_file(path: str) -> bytes | None:
    """The file without its credentials. None if it has none, or is not a file."""
    try:
        return _cleaned(path, version_of(path))
    except OSError:
        return None


def _looks_random(value: str) -> bool:
    """Whether the value looks like a token, though of no known shape."""
    runs = _LONG_RUN.findall(value) if _ONE_WORD.fullmatch(value) else ()
    return any(not (run.isalpha() or run.isdigit()) for run in runs)


@lru_cache(maxsize=1024)
def _is_credential(name: str, value: str) -> bool:
    return is_secret_name(name) or _names_a_secret(value) or holds_credential(value) or _looks_random(value)


def _names_a_secret(text: str) -> bool:
    return any(map(is_secret_name, _INNER_NAME.findall(text)))


@lru_cache(maxsize=64)
def _cleaned(path: str, _version: object) -> bytes | None:
    with open(path, "rb") as file:
        content = file.read(_LARGEST_FILE)
    return None if (clean := cleaned(content)) == content else clean


def cleaned(content: bytes) -> bytes:
    lines = _USER_IN_URL.sub("", content.decode(errors="surrogateescape")).split("\n")
    return "\n".join(line for line in lines if _is_harmless(line.strip())).encode(errors="surrogateescape")


def _is_harmless(line: str) -> bool:
    is_section = line.startswith("[") and line.endswith("]")  # without it, its settings would join another's
    return not (holds_credential(line) or (_names_a_secret(line) and not is_section))
