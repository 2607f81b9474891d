"""Reads config.toml, and changes it without disturbing the user's comments."""

import asyncio
import re
import threading
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from tuppence.core.errors import Remedy, SettingsError
from tuppence.core.listeners import Listeners
from tuppence.settings.schema import CHOICES, Changes, Config, McpSettings, ProviderSettings
from tuppence.workspace.disk import files

_REWORDED = {
    "Object contains unknown field": "there is no setting",
    "Object missing required field": "it lacks",
    "Invalid enum value": "it cannot be",
    " | null": "",
}

_ADVICE_BY_MISTAKE = {
    "[“”‘’]": "Write straight quotation marks, not curly ones.",
    "\xa0": "That line has a no-break space, as text from a web page can. Type its spaces again.",
    "^```": "Remove the lines of ``` around the settings.",
    r'"[A-Za-z]:\\': "Put a Windows path in 'single quotes'.",
    r"= *\$?\d+,\d|= *\$\d": "Write a plain number, such as 1000 or 0.5.",
    r"= *[A-Za-z][^\"']*$": 'Put text in "quotes", and write true and false in lower case.',
}


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = Config()  # the last version that could be read
        self.listeners: Listeners[[]] = Listeners()  # told of each change made here
        self._text = ""
        self._writing = threading.Lock()

    def load(self) -> Config:
        """Pick up changes on disk. Raises `SettingsError` for as long as the file is wrong."""
        text = self._read()
        if text != self._text:
            self.config, self._text = self._parse(text, f"{self.path} has a mistake"), text
        return self.config

    async def change(self, changes: Changes) -> None:
        """It ends even if the caller is cancelled, as it is when the user closes Settings at once."""

        async def save() -> None:
            await asyncio.to_thread(self._change, changes)
            self.listeners.tell()

        await asyncio.shield(save())

    def _change(self, changes: Changes) -> None:
        import tomlkit

        with self._writing:
            before = self.load()  # a file that cannot be read is never overwritten
            document = tomlkit.parse(self._text)
            for keys, value in changes.items():
                if keys[0] == "providers":
                    keys = ("providers", before.provider_table(keys[1]), *keys[2:])
                _assign(document, keys, value)
            text = tomlkit.dumps(document)
            config = self._parse(text, "That setting cannot be used")
            try:
                files.save(self.path, text.encode())
            except OSError as error:
                problem = f"Could not save {self.path}: {error.strerror}"
                raise SettingsError(f"{problem}. Mend that and retry.") from None
            self.config, self._text = config, text

    def _read(self) -> str:
        try:
            return self.path.read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise SettingsError(f"{self.path} is not UTF-8 text. Save it as UTF-8.", Remedy.RETRY) from None
        except OSError as error:
            raise SettingsError(f"{self.path} cannot be read: {error.strerror}.", Remedy.RETRY) from None

    @staticmethod
    def _parse(text: str, headline: str) -> Config:
        within = ""
        try:
            values = tomllib.loads(text)
            for section, kind in (("providers", ProviderSettings), ("mcp", McpSettings)):
                tables = values.get(section)
                for name, table in tables.items() if isinstance(tables, dict) else ():
                    within = f"{section}.{name}"  # msgspec's errors leave out the keys of a table
                    msgspec.convert(_lowered(table), kind, strict=False)
            within = ""
            return msgspec.convert(_lowered(values), Config, strict=False)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"{headline}: {error}. {_advice(str(error), text)}") from None
        except msgspec.ValidationError as error:
            problem = _explain(str(error), within, text)
            raise SettingsError(f"{headline}: {problem}. Correct it and retry.") from None


def _lowered(table: Any) -> Any:
    """Put settings that are a choice of fixed words in lower case."""
    for name in CHOICES if isinstance(table, dict) else ():
        if isinstance(table.get(name), str):
            table[name] = table[name].lower()
    return table


def _advice(problem: str, text: str) -> str:
    """Advice for a common mistake on the line that tomllib reports."""
    number = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    fitting = (advice for mistake, advice in _ADVICE_BY_MISTAKE.items() if re.search(mistake, line))
    return next(fitting, "Correct it and retry.")


def _explain(problem: str, within: str, text: str) -> str:
    """Reword msgspec's error, which speaks of JSON, for a settings file."""
    problem, _, place = problem.partition(" - at `$")
    named = re.search("unknown field `(.+)`|enum value '(.+)'", problem)
    word = (named[1] or named[2]) if named else place.strip("`").rpartition(".")[2]
    uncommented = (line.split("#")[0] for line in text.splitlines())
    lines = [number for number, line in enumerate(uncommented, 1) if word and word in line]
    for theirs, ours in _REWORDED.items():
        problem = problem.replace(theirs, ours)
    where = [f"line {lines[0]}"] if len(lines) == 1 else []
    where += filter(None, [(within + place.strip("`").replace("[...]", ".*")).strip(".")])
    if choices := CHOICES.get(place.strip("`.")):
        problem += f"; write one of {', '.join(choices)}"
    return f"{problem} ({', '.join(where)})" if where else problem


def _assign(table: Any, keys: tuple[str, ...], value: Any) -> None:
    import tomlkit
    from tomlkit.items import InlineTable

    key, *deeper = keys
    if value is None and key not in table:
        return
    if deeper:
        if key not in table:
            table[key] = tomlkit.inline_table() if isinstance(table, InlineTable) else tomlkit.table()
        _assign(table[key], tuple(deeper), value)
    elif value is None:
        del table[key]
    elif isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        table[key] = inline
    else:
        table[key] = value
