"""Which names of variables, settings and headers say that their value is a secret."""

import re

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SECRET_WORD = (
    r".*(?:password|passwd|passphrase|secret|token|credential)|secrets|credentials|creds"
    r"|(?:api|access|secret|private|auth|license|master|app)?key|apikeys|(?:pg|db|ssh)?pass"
    r"|pat|pw|jwt|auth|authorization|bearer|cookie|dsn|webhook"
)
# As a last word, these mean that the value only describes a secret or says where it is kept.
_ABOUT_IT = (
    r"file|path|dir|directory|home|sock|socket|id|name|user|username|type|mode|method|helper|command|cmd"
    r"|provider|backend|store|length|size|limit|count|timeout|ttl|enabled|endpoint|host|port|region|domain"
)


def is_secret_name(name: str) -> bool:
    if name.startswith("GIT_CONFIG_KEY_"):  # holds the name of a git setting
        return False
    words = [word.lower() for word in re.findall(_WORD, name)]
    if not words or re.fullmatch(_ABOUT_IT, words[-1]) or {"public", "publishable"} & set(words):
        return False
    # PWD alone is the working folder, but MYSQL_PWD is a password.
    return "pwd" in words[1:] or any(re.fullmatch(_SECRET_WORD, word) for word in words)
