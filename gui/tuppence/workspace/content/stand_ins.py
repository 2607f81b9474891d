"""What commands read in place of a `.env` file: its plainly harmless values, and stand-ins for the rest."""

import re
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.core.secret_names import is_secret_name
from tuppence.core.secret_shapes import holds_credential
from tuppence.core.secrets import mask_from_now_on
from tuppence.workspace.disk.files import own_content

LARGEST_FILE = 1_000_000
MARK = "tuppencestandin"  # fits in a host name, a password and base64
_HEX_MARK = "57a2d1257a2d1257"
_UUID_MARK = "57a2d125-7a2d-4125-8a2d-1257a2d1257a"

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_SWITCH = re.compile(r"(?i)|true|false|yes|no|on|off|null|none|0|1|\$\{\w+\}")
_NUMBER = re.compile(r"-?\d{1,5}(\.\d{1,3})?(ms|[smhd]|[kmg]b?)?", re.IGNORECASE)
_COMMON = re.compile(
    r"(?i)dev|development|prod|production|staging|local|test|testing|trace|debug|info|warn|warning|error|\*"
    r"|postgres|postgresql|mysql|sqlite|redis|root|admin|utf-?8|(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?"
)
_USUAL_PASSWORDS = ("password", "changeme", "example")
# Secrets that are as short as a setting.
_SHORT_SECRET = re.compile(r"(?i)(^|[_.-])(pin|otp|code|cv[cv]|salt|seed|passcode)\d*($|[_.-])")
_NAMES_A_SETTING = re.compile(
    r"(?i)(.*[_.-])?(env|environment|mode|level|region|tz|timezone|locale|lang|language|currency|driver|connection"
    r"|engine|backend|provider|channel|app|module|dir|path|folder|file|format|version|model|title|theme|algorithm"
    r"|database|db|(app|db|database|project|site|service)_name|timeout|ttl|ms|seconds|size|bytes|limit|interval)"
)
_PLAIN_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,15}\d{0,3}|[A-Z]{1,6}\d{0,3}|\d{1,10}[a-z]?)\b|[ ./:,-])*")
_URL = re.compile(
    r"([a-z][a-z\d+.:-]{0,30}://)(?:(.*)@)?([^/?#\s]*?)(:\d{1,5})?(/[^?#]*)?([?#].*)?", re.DOTALL
)
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "0.0.0.0", "[::1]")


def with_stand_ins(content: bytes) -> bytes | None:
    """Comments are left out, as they hold old keys. None if the file is not of this kind."""
    text = content.decode("utf-8-sig", "replace")
    lines = [
        f'{start}{name}="{shown}"\n' if re.search("[ *]", shown) else f"{start}{name}={shown}\n"
        for start, name, value in _assignments(text)
        for shown in [_shown(name, value)]
    ]
    return "".join(lines).encode() if lines or not re.search(r"(?m)^[ \t]*[^#\s]", text) else None


def marks_in(shown: Iterable[bytes]) -> list[bytes]:
    """What gives a stand-in away in any text. A number has no mark, so it counts with its name, from `shown`."""
    numbers = {it for content in shown for it in re.findall(rb"(?m)[\w.-]+=(?:1{2,}|2{2,})$", content)}
    secret = (it for it in numbers if any(withheld_values(it)))
    return [MARK.encode(), _HEX_MARK.encode(), _UUID_MARK.encode(), *secret]


def are_plain_settings(lines: Iterable[bytes]) -> bool:
    return all(b"#" not in it and with_stand_ins(it) and not any(withheld_values(it)) for it in lines)


def without_stand_ins(content: bytes, originals: Iterable[tuple[bytes, bool]]) -> tuple[bytes, list[str]]:
    """Each stand-in becomes the line that it stands for, if that original may be used, or else a comment.

    Also returns the names that are left without a value.
    """
    from dotenv.parser import parse_stream

    real: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for original, may_be_used in originals:
        for name, value, source, _ in parse_stream(StringIO(original.decode("utf-8-sig", "surrogateescape"))):
            if name and value and (shown := _shown(name, value)) != value:
                lines = real.setdefault((name, shown), set())
                lines.update([(value, source.string.strip())] * may_be_used)
    parts, unset, marks = [], [], marks_in(())
    for name, value, source, _ in parse_stream(StringIO(content.decode(errors="surrogateescape"))):
        text, key = source.string, (name or "", value or "")
        if len(candidates := dict(real.get(key, ()))) == 1:
            text = text.replace(text.strip(), candidates.popitem()[1])
        elif name and (key in real or any(it.decode() in key[1] for it in marks)):
            text = text.replace(text.strip(), f"# {name}=")
            unset.append(name)
        parts.append(text)
    return "".join(parts).encode(errors="surrogateescape"), unset


def revealed(file: Path) -> bytes:
    """The real content, for a command. Its values are masked from now on."""
    mask_from_now_on(withheld_values(content := own_content(file, LARGEST_FILE)))
    return content


def withheld_values(content: bytes) -> Iterator[str]:
    """What to mask where commands read the real file. A short or common value is masked with its name."""
    for _, name, value in _assignments(content.decode("utf-8-sig", "replace")):
        if _shown(name, value) != value:
            password = (((url := _URL.fullmatch(value)) and url[2]) or "").partition(":")[2]
            for it in filter(None, (value, password)):
                if len(it) < 8 or _COMMON.fullmatch(it) or it in _USUAL_PASSWORDS:
                    yield from (f"{name}={quote}{it}" for quote in ("", '"', "'"))
                else:
                    yield it


def refuse_stand_ins(old: str, new: str) -> None:
    """For a change to the real file."""
    stand_ins = {(name, it) for _, name, value in _assignments(old) if (it := _shown(name, value)) != value}
    is_marked = any(new.count(it) > old.count(it) for it in (MARK, _HEX_MARK, _UUID_MARK))
    if is_marked or not stand_ins.isdisjoint((name, value) for _, name, value in _assignments(new)):
        raise ToolError(
            "That holds a stand-in, which commands see in place of the real value. Nothing was changed. "
            "Leave that line as it is in the real file, or ask the user to fill it in."
        )


def _assignments(text: str) -> Iterator[tuple[str, str, str]]:
    """Each with its `export`, if it has one."""
    from dotenv.parser import parse_stream

    for name, value, original, _ in parse_stream(StringIO(text, newline=None)):
        if value is None or not (name and _NAME.fullmatch(name)) or holds_credential(name):
            continue
        # The last line of a key without quotes reads like a name and its "=".
        if value.strip("=`") or name.isupper() or name.islower():
            yield "export " * original.string.lstrip().startswith("export "), name, value


def _shown(name: str, value: str) -> str:
    is_secret = is_secret_name(name) or bool(_SHORT_SECRET.search(name))
    if _SWITCH.fullmatch(value):
        return value
    if "," in value and all(_URL.fullmatch(it) and "@" not in it for it in value.split(",")):
        return ",".join(_shown(name, it) for it in value.split(","))
    if url := _URL.fullmatch(value):
        scheme, user, host, port, path, _ = url.groups("")
        is_local = host in _LOCAL_HOSTS
        path = path if path in ("", "/") or (is_local and not is_secret and _is_plain(path)) else f"/{MARK}"
        user = user and f"{MARK}:{MARK}@"
        return f"{scheme}{user}{host if is_local else f'{MARK}.invalid'}{port}{path}"
    is_setting = (_NAMES_A_SETTING.fullmatch(name) or value.startswith(("/", "./"))) and _is_plain(value)
    if not is_secret and (_NUMBER.fullmatch(value) or _COMMON.fullmatch(value) or is_setting):
        return value
    return _of_the_same_shape(value)


def _is_plain(value: str) -> bool:
    return (
        len(value) <= 80
        and bool(_PLAIN_WORDS.fullmatch(value.replace("_", "-")))
        and not holds_credential(value)
    )


def _of_the_same_shape(value: str) -> str:
    if value.isdecimal():
        return next(it for digit in "12" if (it := digit * len(value)) != value)
    if re.fullmatch(r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}", value):
        return _UUID_MARK
    if re.fullmatch(r"[\da-fA-F]{16,}", value):
        return _filled(_HEX_MARK, len(value))
    if base64 := re.fullmatch(r"(base64:)?([\w+/-]{20,})(={1,2})", value):
        return f"{base64[1] or ''}{_filled(MARK, len(base64[2]) - 1)}A{base64[3]}"
    if re.fullmatch(r"[\w.+-]+@[\w-]+\.[\w.-]+", value):
        return f"{MARK}@example.com"
    if value[:1] + value[-1:] in ("{}", "[]"):
        return value[0] + value[-1]
    return _filled(MARK, max(len(MARK), min(len(value), 128)))  # programs check a key's length


def _filled(mark: str, length: int) -> str:
    return (mark * length)[:length]
