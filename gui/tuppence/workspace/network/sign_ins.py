"""The user's saved credentials for package mirrors. Commands get one only by the user's leave."""

import base64
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from tuppence.workspace.network.hosts import Host
from tuppence.workspace.network.installers import (
    hosts_in,
    source_variables,
    text_of,
    users_settings,
    with_tilde,
)
from tuppence.workspace.sandbox.cleaning import cleaned
from tuppence.workspace.sandbox.view import Right, View

_IN_URL = re.compile(r"https?://([^\s/\"']+)@[^\s/\"',|]+")
_FOR_NPM = re.compile(r"\s*(//\S+?):(?:_authToken|_auth|_password)\s*=\s*\"?([^\s\"]+)")
_REFERENCE = re.compile(r"\$\{(\w+)\}")


class SignIn(Struct, frozen=True):
    host: str
    source: str  # as the user knows it
    secrets: tuple[str, ...]
    file: str = ""
    text: str = ""  # what it takes up in the file
    variables: tuple[str, ...] = ()


def sign_ins(environment: Mapping[str, str]) -> list[SignIn]:
    """Only from the user's own settings, so that a project cannot choose where one is sent."""
    found: list[SignIn] = []
    named: list[Host] = []
    for name, value in source_variables(environment).items():
        named += hosts_in(value)
        found += (SignIn(host, name, secrets, variables=(name,)) for host, secrets in _in_urls(value))
    for path in users_settings(environment):
        named += hosts_in(text := text_of(path))
        for line in text.splitlines():
            variables = tuple(it for it in _REFERENCE.findall(line) if it in environment)
            values = tuple(environment[it] for it in variables)
            for host, secrets in (*_in_urls(line), *_for_npm(line)):
                found.append(SignIn(host, with_tilde(path), secrets + values, path, line, variables))
    return [*found, *_in_netrc(named), *_for_cargo(environment)]


def lend(
    hosts: Collection[str], users: Mapping[str, str], environment: dict[str, str], view: View
) -> list[str]:
    """Put these hosts' credentials back into a command's environment and view. Returns what to mask."""
    known = sign_ins(users)
    # One line or variable can hold the credentials of several hosts.
    withheld = {(it.source, it.text) for it in known if it.host not in hosts}
    lent = [it for it in known if (it.source, it.text) not in withheld]
    environment.update({name: users[name] for it in lent for name in it.variables})
    for file in {it.file for it in lent if it.file}:
        texts = [it.text for it in lent if it.file == file]
        if file in users_settings(users):
            lines = [
                _encoded(it) if it in texts else cleaned(_encoded(it)) for it in text_of(file).splitlines()
            ]
        else:
            lines = [*map(_encoded, texts)]
        view.show([file])
        real = os.path.realpath(file)
        view.rights[real], view.replacements[real] = Right.READ, b"\n".join([*lines, b""])
    return [secret for it in lent for secret in it.secrets]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _spellings(user: str, password: str) -> tuple[str, ...]:
    basic = base64.b64encode(_encoded(unquote(f"{user}:{password}"))).decode()
    return password or user, unquote(password or user), basic


def _in_urls(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    for url in _IN_URL.finditer(text):
        user, _, password = url[1].partition(":")
        yield from ((str(host), _spellings(user, password)) for host in hosts_in(url[0]))


def _for_npm(line: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    if setting := _FOR_NPM.match(line):
        yield from ((str(host), (setting[2],)) for host in hosts_in(f"https:{setting[1]}"))


def _in_netrc(named: list[Host]) -> Iterator[SignIn]:
    import netrc

    with suppress(OSError, ValueError, netrc.NetrcParseError):
        machines = netrc.netrc(path := f"{Path.home()}/.netrc").hosts
        for host in dict.fromkeys(named):
            for name in {host.name, "127.0.0.1" * host.is_local} & machines.keys():
                user, _, password = machines[name]
                entry = f"machine {name} login {user} password {password}"
                yield SignIn(str(host), "~/.netrc", _spellings(user, password), path, entry)


def _for_cargo(environment: Mapping[str, str]) -> Iterator[SignIn]:
    import tomllib

    home = environment.get("CARGO_HOME") or f"{Path.home()}/.cargo"
    with suppress(ValueError, AttributeError, TypeError):
        tokens = tomllib.loads(text_of(path := f"{home}/credentials.toml")).get("registries", {})
        for name, registry in tomllib.loads(text_of(f"{home}/config.toml")).get("registries", {}).items():
            variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN"
            for host in map(str, hosts_in(registry.get("index", ""))):
                if token := environment.get(variable):
                    yield SignIn(host, variable, (token,), variables=(variable,))
                elif token := tokens.get(name, {}).get("token"):
                    table = f"[registries.{name}]\ntoken = '{token}'"
                    yield SignIn(host, with_tilde(path), (token, token.split()[-1]), path, table)
