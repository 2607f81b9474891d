import re
import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tuppence.core.errors import SettingsError
from tuppence.tools.mcp import notation
from tuppence.tools.mcp.launch import secrets_among
from tuppence.tools.mcp.recipe import Recipe
from tuppence.tools.mcp.schemas import portable, valid_name

KEYWORDS = (
    "type properties required items anyOf oneOf allOf $ref enum const minimum maxItems description a $b"
)
WORDS = st.sampled_from([*KEYWORDS.split(), "object", "array", "string", "#", "#/properties/a", "#/anyOf/0"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@pytest.mark.parametrize(
    ("line", "recipe"),
    [
        ('npx -y "a b" \\\n #1', Recipe(("npx", "-y", "a b", "#1"))),
        ("A=1 B='x y' run C=2", Recipe(("run", "C=2"), env={"A": "1", "B": "x y"})),
        (" HTTPS://example.com/mcp ", Recipe(url="HTTPS://example.com/mcp")),
        ("localhost:3001/mcp", Recipe(url="http://localhost:3001/mcp")),
    ],
)
def test_a_line_is_a_command_or_an_address(line, recipe):
    assert notation.read_line(line, {}) == recipe


@pytest.mark.parametrize(
    "line", ["", "A=1", "cd x && run", "ftp://example.com", "http://", "http://[", "'open"]
)
def test_a_line_that_cannot_work_is_refused(line):
    with pytest.raises(SettingsError):
        notation.read_line(line, {})


@given(st.lists(st.text("ab '\"\\$#=é"), max_size=4))
def test_a_command_survives_being_shown_and_saved(words):
    recipe = Recipe(("run", *words))
    assert notation.read_line(notation.as_line(recipe), {}) == recipe


@pytest.mark.parametrize(
    "frame", ['{"mcpServers": {"x": %s}}', '{"servers": {"x": %s}}', '"x": %s,', "%s", "```json\n%s\n```"]
)
def test_a_snippet_is_understood_however_much_of_it_was_copied(frame):
    text = frame % '{"command": "run", "args": ["-p", 80], "env": {"ON": true}, "autoApprove": []}'
    assert notation.is_snippet(text)
    [entry] = notation.read_snippet(text).values()
    assert notation.read_entry(entry) == Recipe(("run", "-p", "80"), env={"ON": "true"})


def test_arguments_without_a_command_are_refused():
    with pytest.raises(SettingsError, match="needs either a command or a url"):
        notation.read_entry({"args": ["-y", "server"]})


@given(st.dictionaries(st.sampled_from(["command", "args", "url", "env", "type", "headers"]), JSON) | JSON)
def test_any_entry_is_read_or_refused_with_a_message(entry):
    with suppress(SettingsError):
        assert isinstance(notation.read_entry(entry), Recipe)


@pytest.mark.parametrize(
    "line",
    [
        "run --api-key hunter2 .",
        "run --access-token=hunter2",
        "docker run -e GITHUB_TOKEN=hunter2 image",
        "run postgresql://me:hunter2@localhost:5432/db",
        "run --header 'Authorization: Bearer hunter2'",
        "https://example.com/mcp?apiKey=hunter2&v=1",
    ],
)
def test_a_secret_within_a_line_becomes_a_variable(line):
    lifted = notation.with_secrets_lifted(notation.read_line(line, {}))
    assert lifted.variables == {"SECRET_1": "hunter2"}
    assert shlex.split(notation.as_line(lifted)) == shlex.split(line.replace("hunter2", "${SECRET_1}"))
    assert notation.with_secrets_lifted(lifted) == lifted


def test_only_values_that_can_be_secrets_are_masked():
    plain = {"STAGE": "production", "REGION": "us-east-1", "KEY_FILE": "/home/me/keys/service.json"}
    secret = {"Authorization": "Bearer opensesame", "DSN": "postgresql://me:pw@localhost/db"}
    assert secrets_among(plain | secret) == ["opensesame", secret["DSN"]]


@given(st.lists(st.text("a1._é ", max_size=3) | st.text("a.", min_size=63, max_size=66), max_size=8))
def test_names_are_valid_and_never_collide(wanted):
    names = []
    for name in wanted:
        names.append(valid_name(name, names))
    assert len(set(names)) == len(wanted)
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in names)


@given(st.dictionaries(WORDS, JSON), st.dictionaries(WORDS, st.dictionaries(WORDS, JSON), max_size=3))
def test_any_schema_becomes_a_valid_one_for_an_object(schema, properties):
    result, _ = portable(schema | {"properties": properties})
    Draft202012Validator.check_schema(result)
    assert result.keys() <= {"type", "properties", "required"}
    assert len(result["properties"]) >= len(properties)


def test_references_are_written_out_and_top_level_choices_merged():
    node = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}}
    schema = {
        "$defs": {"Node": node},
        "allOf": [{"properties": {"$top": {"$ref": "#/$defs/Node"}}, "required": ["$top", "gone"]}],
        "oneOf": [{"properties": {"id": {"const": 1, "format": "int32"}}, "required": ["id"]}],
    }
    properties = {
        "id": {"description": "(format: int32)", "enum": [1]},
        "_top": {"type": "object", "properties": {"kids": {"type": "array", "items": {}}}},
    }
    assert portable(schema) == (
        {"type": "object", "properties": properties, "required": ["_top"]},
        {"_top": "$top"},
    )


def test_references_that_multiply_are_cut_short():
    levels = {
        str(n): {"properties": {key: {"$ref": f"#/d/{n + 1}"} for key in "abcdefghijklmnop"}}
        for n in range(40)
    }
    assert len(str(portable({"d": levels, "$ref": "#/d/0"}))) < 100_000
