"""What commands and file tools get of `.env`, `.npmrc`, certificates and test keys."""

import importlib.metadata
import json
import shutil
import sys

import pytest

from tests.workspace.conftest import GIT, PYTHON, denied, works
from tuppence.core.errors import ToolError
from tuppence.workspace.content.stand_ins import MARK
from tuppence.workspace.permissions.rules import Decision, Rules

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can show a file in another's place."),
]

ENV = "PORT=3000\n# OLD=plum-older\nDATABASE_URL=postgres://ann:plum-word@db.plum.net:5432/shop\nTOKEN=plum-value\n"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIU\n-----END CERTIFICATE-----\n"
KEY = CERTIFICATE.replace("CERTIFICATE", "PRIVATE KEY")


async def verdict_on(desk, tool, **arguments):
    return desk.permissions.judge((await desk.prepare(tool, **arguments)).accesses)


async def test_python_dotenv_loads_harmless_values_and_stand_ins_and_the_model_is_told(desk):
    desk.add(".env", ENV)
    shutil.copytree(
        importlib.metadata.distribution("python-dotenv").locate_file("dotenv"), desk.project / "dotenv"
    )
    desk.add("app.py", "import dotenv, json; print(json.dumps(dotenv.dotenv_values()))")
    text = await works(desk, f"{PYTHON} app.py")
    values = json.loads(text.splitlines()[0])
    assert (values["PORT"], values["TOKEN"]) == ("3000", MARK)
    assert values["DATABASE_URL"].endswith(f"@{MARK}.invalid:5432/{MARK}")
    assert "plum" not in text
    assert "stand-ins" in text
    assert "stand-ins" not in await works(desk, "true")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed.")
async def test_npm_gets_the_projects_settings_without_its_tokens(desk):
    desk.add(".npmrc", "registry=https://lab.example/\n//lab.example/:_authToken=plum\n; plum\n_auth=plum\n")
    text = await works(desk, "cat .npmrc; npm config get registry")
    assert "\nhttps://lab.example/\n" in text
    assert "plum" not in text


@pytest.mark.parametrize("command", ["echo A=1 >>.env", "sed -i s/3000/1/ .env", "cp .env a; mv a .env"])
async def test_a_command_cannot_put_a_stand_in_into_the_real_file(desk, command):
    real = desk.add(".env", ENV)
    assert (await desk.run(command)).failed
    assert real.read_text() == ENV
    assert not (await desk.outside(command)).failed


async def test_nor_can_a_file_tool(desk):
    real = desk.add(".env", ENV)
    for tool, arguments in (
        ("edit", {"path": ".env", "edits": [{"old": "plum-value", "new": MARK}]}),
        ("write", {"path": ".env.local", "content": f"TOKEN={MARK}"}),
    ):
        with pytest.raises(ToolError, match="stand-in"):
            await (await desk.prepare(tool, **arguments)).run(len)
    await (await desk.prepare("edit", path=".env", edits=[{"old": "3000", "new": "80"}])).run(len)
    assert real.read_text() == ENV.replace("3000", "80")


@pytest.mark.parametrize("reads", [[], [".env"]])
async def test_git_takes_neither_stand_ins_nor_allowed_values(desk, reads):
    desk.add(".env", "TOKEN=first\n")
    await desk.outside(f"git init -q; echo 1 >a; git add .; {GIT} commit -qm First")
    real = desk.add(".env", ENV)
    await works(desk, f"echo 2 >a; {GIT} stash -a; echo 3 >a; git add -A; {GIT} commit -am Next", reads=reads)
    ids = await desk.outside("git rev-parse HEAD~:.env HEAD:.env stash:.env :.env | uniq -c")
    assert ids.text.split()[0] == "4"
    assert real.read_text() == ENV


async def test_git_takes_no_copy_of_the_stand_ins_under_another_name(desk):
    await desk.outside(f"git init -q; {GIT} commit -qm First --allow-empty")
    desk.add(".env", ENV)
    assert "stay out of git" in await works(desk, f"cp .env a.txt; git add -A; {GIT} commit -qm Copy")
    assert (await desk.outside("git log --format=%s; git ls-files")).text == "First\n[Exit 0.]"


async def test_the_real_file_asks_and_its_values_are_then_masked(desk):
    desk.add(".env", ENV)
    verdict = await verdict_on(desk, "shell", command="true", reads=[".env"])
    assert verdict.decision is Decision.ASK
    desk.permissions.grants.give(verdict.always)
    assert (await verdict_on(desk, "shell", command="true", reads=[".env"])).decision is Decision.ALLOW
    text = await works(
        desk, '. ./.env; test "$TOKEN" = plum-value && echo $PORT $TOKEN $DATABASE_URL | tee out'
    )
    assert text.startswith("3000 [hidden secret")
    assert "plum" not in text + (await desk.outside("cat out")).text
    assert (await verdict_on(desk, "read", path=".env")).decision is Decision.ASK


async def test_a_rule_against_reading_holds(desk):
    desk.add(".env", ENV)
    desk.set_rules(Rules.parse({"read": {".env": "deny"}}))
    assert (await verdict_on(desk, "shell", command="true", reads=[".env"])).decision is Decision.DENY
    await denied(desk, "cat .env", "Permission denied")


async def is_open(desk, name):
    by_command = not (await desk.run(f"cat {name}")).failed
    assert ((await verdict_on(desk, "read", path=name)).decision is Decision.ALLOW) == by_command
    return by_command


async def test_a_certificate_is_open_until_it_holds_a_key(desk):
    desk.add("certs/ca.pem", CERTIFICATE)
    await desk.outside(f"git init -q; git add .; {GIT} commit -qm First")
    assert await is_open(desk, "certs/ca.pem")
    assert CERTIFICATE in await works(desk, "cat certs/ca.pem")
    assert "ca.pem" in (await (await desk.prepare("grep", pattern="MIIB")).run(len)).text
    desk.add("certs/ca.pem", CERTIFICATE + KEY)
    assert not await is_open(desk, "certs/ca.pem")


async def test_only_a_test_key_as_committed_is_open(desk):
    names = "tests/fixtures/a.pem", "testdata/bare", "deploy/a.pem", "tests/changed.key", "tests/new.pem"
    for name in names[:-1]:
        desk.add(name, KEY)
    await desk.outside(f"git init -q; git add .; {GIT} commit -qm First")
    for name in names[-2:]:
        desk.add(name, KEY + "mine")
    assert [await is_open(desk, it) for it in names] == [True, True, False, False, False]


@pytest.mark.parametrize("by_user", [True, False])
async def test_a_command_cannot_open_a_key_by_committing_it(desk, by_user):
    desk.add("tests/a.pem", KEY)
    await desk.outside(f"git init -q; {GIT} commit -qm First --allow-empty; git add .")
    await (desk.outside if by_user else desk.run)(f"{GIT} commit -qm Key")
    assert "Key" in await works(desk, "git log")
    assert await is_open(desk, "tests/a.pem") == by_user
