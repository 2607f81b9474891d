"""Which names hold secrets, and which decide what other programs run."""

import re
from collections.abc import Sequence
from functools import cache

VERSION_CONTROL = frozenset({".git", ".hg", ".jj", ".svn"})
PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages"})
SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube"})
SECRET_FILES = frozenset({
    ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials",
    "credentials.json", ".credentials.json",
})  # fmt: skip
ENV_STARTS = (".env.", ".env-", ".env_", ".env~")
ENV_ENDS, ENV_FILES = (".env",), (".envrc", ".dev.vars")
KEY_STARTS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
KEY_ENDS = (".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore")
_PUBLIC_BLOCK = re.compile(
    rb"-----BEGIN ((?:[A-Z0-9]+ )*(?:CERTIFICATE(?: REQUEST)?|PUBLIC KEY|CRL|PARAMETERS))-----"
    rb"[\w+/=\s]*-----END \1-----"
)
PUBLIC_ENDS = (".example", ".sample", ".template", ".dist", ".pub")
_CONFIG = frozenset({
    *VERSION_CONTROL, ".tuppence",
    ".agents", ".amazonq", ".claude", ".cline", ".clinerules", ".codex", ".continue", ".crush", ".cursor",
    ".gemini", ".goose", ".junie", ".kilocode", ".kiro", ".knosh", ".opencode", ".pi", ".qwen", ".roo",
    ".windsurf", ".aider.conf.yml", ".mcp.json", "opencode.json", "opencode.jsonc", ".zed",
    ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml",
})  # fmt: skip
# The other files in an editor's folder cannot start a program.
_CONFIG_IN = {".vscode": ("mcp.json", "settings.json", "tasks.json")}

KEY_HEADER_BYTES = 64


def may_be_guarded(text: str) -> bool:
    """A quick first test of a name or path. If false, no name in it is that of a secret or of settings."""
    return _any_guarded_part().search(text.casefold()) is not None


def is_secret_folder(name: str) -> bool:
    return _plain(name) in SECRET_FOLDERS


def is_secret_file(name: str) -> bool:
    return is_env_file(name) or is_key_file(name) or _plain(name) in SECRET_FILES


def is_env_file(name: str) -> bool:
    name = _plain(name)
    if name.startswith(ENV_STARTS):
        return not name.endswith(PUBLIC_ENDS)
    return name.endswith(ENV_ENDS) or name in ENV_FILES


def is_env_sample(name: str) -> bool:
    return "env" in _plain(name) and _plain(name).endswith(PUBLIC_ENDS)


def is_key_file(name: str) -> bool:
    name = _plain(name)
    return not name.endswith(PUBLIC_ENDS) if name.startswith(KEY_STARTS) else name.endswith(KEY_ENDS)


def is_secret_path(names: Sequence[str]) -> bool:
    """`names` are the parts of a relative path."""
    return any(map(is_secret_file, names[-1:])) or any(map(is_secret_folder, names))


def is_config(name: str, folder_name: str = "") -> bool:
    return _plain(name) in _CONFIG or _plain(name) in _CONFIG_IN.get(folder_name.casefold(), ())


def is_config_path(names: Sequence[str]) -> bool:
    return any(map(is_config, names, ("", *names)))


def is_private_key(content: bytes) -> bool:
    """Judged by contents, since keys often have names of the user's choosing, such as `deploy`."""
    return content.startswith(b"-----BEGIN ") and b"PRIVATE KEY" in content[:KEY_HEADER_BYTES]


def is_certificate(content: bytes) -> bool:
    """Whether it holds certificates or public keys, and no key beside them. Bundles have notes between them."""
    rest, count = _PUBLIC_BLOCK.subn(b"", content)
    return count > 0 and not re.search(rb"(?i)-----BEGIN|private[ -]key|(?m:^[\w+/=]{40})", rest)


@cache
def _any_guarded_part() -> re.Pattern[str]:
    secret = SECRET_FOLDERS, SECRET_FILES, ENV_STARTS, ENV_ENDS, ENV_FILES, KEY_STARTS, KEY_ENDS
    parts = {it for table in (*secret, _CONFIG, *_CONFIG_IN.values()) for it in table}
    # Most begin with a dot, and sharing it halves the time.
    dotted = "|".join(re.escape(it[1:]) for it in parts if it[0] == ".")
    return re.compile("|".join([rf"\.(?:{dotted})", *(re.escape(it) for it in parts if it[0] != ".")]))


def _plain(name: str) -> str:
    # macOS and Windows ignore letter case; Windows also a ":stream" and final dots and spaces.
    return name.casefold().partition(":")[0].rstrip(". ")
