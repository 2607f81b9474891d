"""What a sandboxed command can read, and which variables it gets."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workspace.conftest import GIT, PYTHON, denied, works
from tests.workspace.sandbox.programs import on_path, program
from tuppence.core.actions import Mode
from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.grants import Grant, GrantScope
from tuppence.workspace.permissions.permissions import Decision
from tuppence.workspace.permissions.rules import Rules
from tuppence.workspace.sandbox import system, view_builder

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="The messages are those of Linux."),
]

TOKEN = "ghp_" + "Zq7xW2" * 6


@pytest.mark.parametrize("name", ["../other/.env", "../other/app.py", "../Documents/taxes.txt"])
async def test_other_projects_and_the_home_folder_are_hidden_and_it_says_how_to_ask(desk, name):
    desk.add(name)
    assert "reads=[FOLDER]" in (await denied(desk, f"cat {name}", "No such file")).text


async def test_a_missing_file_of_the_project_is_not_blamed_on_the_sandbox(desk):
    assert "blocked" not in (await desk.run(f"cat missing {desk.project}/gone")).summary


async def test_a_project_outside_the_home_folder_is_hidden(desk, tmp_path):
    (tmp_path / "plan.txt").write_text("hush")
    await denied(desk, f"cat {tmp_path}/plan.txt", "No such file")


async def test_a_project_kept_among_the_systems_folders_is_hidden(desk, monkeypatch):
    desk.add("../opt/site/.git/HEAD")
    desk.add("../opt/tool/lib.txt", "shown")
    monkeypatch.setattr(system, "SYSTEM_FOLDERS", (*system.SYSTEM_FOLDERS, f"{desk.home}/opt"))
    monkeypatch.setattr(system, "_SHARED", [f"{desk.home}/opt"])
    assert "shown" in await works(desk, "cat ../opt/tool/lib.txt")
    await denied(desk, "cat ../opt/site/.git/HEAD", "Permission denied")


@pytest.mark.skipif(not os.access("/etc/shadow", os.R_OK), reason="Only root can read it anyway.")
async def test_the_systems_own_secrets_are_hidden(desk):
    await works(desk, "cat /etc/passwd")
    await denied(desk, "test -s /etc/shadow || cat /etc/shadow", "Permission denied")


async def test_a_named_folder_asks_and_is_then_read_only_without_its_secrets(desk):
    desk.add("../other/app.py", "shown")
    desk.add("../other/deep/.env")
    action = await desk.prepare("shell", command="true", reads=["../other"])
    verdict = desk.permissions.judge(action.accesses)
    assert (verdict.decision, verdict.always) == (
        Decision.ASK,
        Grant(GrantScope.FOLDER, f"{desk.home}/other"),
    )
    text = await works(desk, "cd ../other; cat app.py && ! cat deep/.env && ! touch x", reads=["../other"])
    assert "shown" in text
    assert "hush" not in text
    await denied(desk, "cat ../other/app.py", "No such file")


@pytest.mark.parametrize("by", ["grant", "rule"])
async def test_a_folder_that_read_may_see_is_shown_to_commands_too(desk, by):
    desk.add("../notes/a.txt", "shown")
    desk.add("../notes/pay/b.txt")
    rules = {"read": {"~/notes/pay/*": "deny"}}
    if by == "grant":
        desk.permissions.grants.give(Grant(GrantScope.FOLDER, f"{desk.home}/notes"))
    else:
        rules["external_directory"] = {"~/notes/*": "allow"}
    desk.set_rules(Rules.parse(rules))
    assert "shown" in await works(desk, "cat ../notes/a.txt")
    await denied(desk, "cat ../notes/pay/b.txt", "Permission denied")


async def test_a_very_large_allowed_folder_is_shown_only_when_named(desk, monkeypatch):
    monkeypatch.setattr(view_builder, "_MOST_STANDING_FOLDERS", 1)
    desk.add("../code/a/b.txt")
    desk.permissions.grants.give(Grant(GrantScope.FOLDER, f"{desk.home}/code"))
    await denied(desk, "cat ../code/a/b.txt", "No such file")
    action = await desk.prepare("shell", command="true", reads=["~/code"])
    assert desk.permissions.judge(action.accesses).decision is Decision.ALLOW
    await works(desk, "cat ../code/a/b.txt", reads=["~/code"])


@pytest.mark.parametrize(
    "wish",
    [{"reads": ["~"]}, {"reads": ["/"]}, {"reads": ["~/.ssh"]}, {"writes": [".git"]}, {"writes": [".."]}],
)
async def test_some_wishes_are_refused_outright(desk, wish):
    desk.add("../.ssh/id_rsa")
    with pytest.raises(ToolError, match=r"smaller folder|always guards|outside the project"):
        await desk.run("true", **wish)


async def test_the_repository_around_the_project_is_readable_but_for_its_secrets(desk):
    desk.add("api/main.py", "shown")
    desk.add("web/a.js")
    await desk.outside(f"git init -q && git add . && {GIT} commit -qm First")
    desk.add("api/.env")
    await desk.shell.close()
    desk.open(desk.project / "web")
    text = await works(desk, "cat ../api/main.py; git log --oneline; ! touch ../api/x")
    assert "shown" in text
    assert "First" in text
    await denied(desk, "cat ../api/.env", "Permission denied")


async def test_a_repository_of_dotfiles_does_not_open_the_home_folder(desk):
    desk.add("../diary.txt")
    await desk.outside("git init -q ..")
    await denied(desk, "cat ../diary.txt", "No such file")


async def test_a_worktree_sees_its_history_but_not_the_other_checkout(desk):
    desk.add("a.txt")
    await desk.outside(f"git init -q && git add . && {GIT} commit -qm First && git worktree add -q ../tree")
    await desk.shell.close()
    desk.open(desk.home / "tree")
    assert "First" in await works(desk, "git status --short && git log --oneline")
    await denied(desk, "cat ../shop/a.txt", "No such file")


@pytest.mark.parametrize(
    ("programs", "needs"),
    [
        (".pyenv/shims", ".pyenv/versions/3.12/lib/os.py"),
        (".nvm/versions/node/v22/bin", ".nvm/versions/node/v22/lib/npm.js"),
        (".cargo/bin", ".rustup/toolchains/stable/a"),
        ("miniforge3/condabin", "miniforge3/lib/a.so"),
        ("sdk/go1.24/bin", "sdk/go1.24/pkg/tool/compile"),
        ("tools", ".cache/node/corepack/a"),
        ("tools", "tools/helper.txt"),
    ],
)
async def test_a_toolchain_in_the_home_folder_needs_no_set_up(desk, monkeypatch, programs, needs):
    monkeypatch.delenv("CARGO_HOME")
    monkeypatch.delenv("RUSTUP_HOME")
    program(desk.home / programs / "tool", f"cat ~/{needs}")
    desk.add(f"../{needs}", "shown")
    on_path(monkeypatch, desk.home / programs)
    assert "shown" in await works(desk, f"tool && ! touch ~/{programs}/x")


async def test_a_program_behind_links_runs(desk, monkeypatch):
    real = program(desk.home / "apps/tool-1/bin/tool", "cat ~/apps/tool-1/lib/a")
    desk.add("../apps/tool-1/lib/a", "shown")
    desk.add("../.local/share/notes/a.txt")
    (desk.home / "apps/current").symlink_to("tool-1")
    (desk.home / ".local/bin").mkdir()
    (desk.home / ".local/bin/tool").symlink_to(desk.home / "apps/current/bin" / real.name)
    on_path(monkeypatch, desk.home / ".local/bin")
    assert "shown" in await works(desk, "tool")
    await denied(desk, "cat ~/.local/share/notes/a.txt", "No such file")


@pytest.mark.parametrize("mark", [".git/HEAD", ".env"])
async def test_another_project_on_the_path_shows_only_its_programs(desk, monkeypatch, mark):
    program(desk.home / "other/bin/tool")
    desk.add("../other/lib/app.rb")
    desk.add(f"../other/{mark}")
    on_path(monkeypatch, desk.home / "other/bin", desk.home)
    await works(desk, "tool")
    await denied(desk, "cat ../other/lib/app.rb", "No such file")


async def test_a_virtual_environment_finds_its_python_off_the_path(desk, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("PYENV_ROOT", raising=False)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", desk.project / ".venv"], check=True)
    assert "[1]" in await works(desk, ".venv/bin/python -c 'import json; print(json.dumps([1]))'")


async def test_a_command_cannot_open_a_folder_by_posing_as_a_toolchain(desk, monkeypatch):
    desk.add("../Documents/lib/taxes.txt")
    program(desk.home / "Documents/bin/python")
    on_path(monkeypatch, desk.project / ".venv/bin")
    await works(
        desk,
        "mkdir -p .venv/bin; echo home = ~/Documents/bin >.venv/pyvenv.cfg; ln -s ~/Documents/bin/python .venv/bin",
    )
    await denied(desk, "cat ~/Documents/lib/taxes.txt", "No such file")


async def test_the_users_git_settings_work_without_their_credentials(desk):
    desk.add(
        "../.gitconfig",
        f'[include]\n\tpath = dots/git\n[core]\n\texcludesFile = ~/dots/ignore\n[github]\n\ttoken = hush-hush\n[url "https://me:{TOKEN}@example.org/"]\n\tinsteadOf = ex:\n',
    )
    desk.add("../dots/git", "[user]\n\tname = Ada\n")
    desk.add("../dots/ignore", "*.swp\n")
    desk.add("a.swp")
    await desk.outside(f"git init -q; git remote add origin https://me:{TOKEN}@example.org/shop.git")
    text = await works(desk, "git config user.name; git check-ignore a.swp; git remote -v")
    assert all(it in text for it in ("Ada", "a.swp", "https://example.org/shop.git"))
    search = "cat ~/.gitconfig .git/config | grep -c -e hush -e ghp_"
    assert (await desk.run(search)).text.startswith("0\n")
    assert (await desk.outside(search)).text.startswith("3\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".npmrc", "registry=https://mirror.example/\n//mirror.example/:_authToken=hush-hush\n"),
        (
            ".cargo/config.toml",
            '[registries.a]\r\nindex = "https://mirror.example/"\r\ntoken = "hush-hush"\r\n',
        ),
        (".config/pip/pip.conf", "[global]\nindex-url = https://me:hush-hush@mirror.example/simple\n"),
        (".m2/settings.xml", "<url>https://mirror.example/</url>\n<password>hush-hush</password>\n"),
    ],
)
async def test_a_package_managers_settings_keep_the_mirror_and_lose_the_password(
    desk, monkeypatch, name, text
):
    monkeypatch.delenv("CARGO_HOME")
    desk.add(f"../{name}", text)
    assert "https://mirror.example/" in await works(desk, f"cat ~/{name}")
    await denied(desk, f"grep -q hush ~/{name} || ! echo absent", "absent")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "made-up-value") for name in ("SECRET_KEY", "PGPASSWORD", "TOKEN", "GITHUB_PAT", "MYSQL_PWD", "npm_config__auth")),
        ("DATABASE_URL", "postgres://shop:made-up-value@db/shop"),
        ("CONNECTION", "Server=db;User=shop;Password=made-up-value;"),
        ("MAVEN_OPTS", "-Xmx1g -Dhttps.proxyPassword=made-up-value"),
        ("WORK", TOKEN),
        ("ACME", "9f8e7d6c5b4a39281706f5e4d3c2b1a0"),
    ],
)  # fmt: skip
async def test_a_credential_is_left_out_by_name_or_value(desk, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    await denied(desk, f": ${{{name}?}}", "parameter not set")


async def test_what_builds_need_arrives(desk, monkeypatch):
    variables = {
        "JAVA_HOME": "/usr/lib/jvm/java-17-openjdk-amd64", "RUSTFLAGS": "-C target-cpu=native", "GOFLAGS": "-mod=mod",
        "DATABASE_URL": "postgres://localhost/shop", "TOKENIZERS_PARALLELISM": "false", "GIT_AUTHOR_NAME": "Ada",
        "NODE_OPTIONS": "--max-old-space-size=4096", "RUSTUP_TOOLCHAIN": "stable-x86_64-unknown-linux-gnu",
    }  # fmt: skip
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (await works(desk, f"printenv {' '.join(variables)}")).splitlines()[:-1] == [*variables.values()]


async def test_outside_the_sandbox_a_credential_arrives_and_is_masked(desk, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "made-up-value")
    text = (await desk.outside("echo $PGPASSWORD; echo ${#PGPASSWORD}")).text
    assert "made-up" not in text
    assert "\n13\n" in text


async def committed_secret(desk):
    desk.add("a.py", "one\n")
    desk.add("api/.env", "PORT=3000\nDB_PASS='older-hush'\nDB_PIN=4x7\n")
    await desk.outside(f"git init -q && git add . && {GIT} commit -qm First")
    desk.add("api/.env", "\ufeffexport DB_PASS=newer-hush\r\n")
    await desk.outside(f"{GIT} commit -qam Second")


@pytest.mark.parametrize(
    "command", ["git show HEAD:api/.env", "git log -p", "git cat-file --batch-all-objects --batch"]
)
async def test_a_committed_secret_file_is_masked_in_every_version(desk, run, command):
    await committed_secret(desk)
    text = (await run(command)).text
    assert "DB_PASS" in text
    assert not any(it in text for it in ("hush", "4x7"))
    assert "PORT=3000" in (await run("git show HEAD~:api/.env")).text


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("git diff HEAD~1..HEAD -- a.py", Decision.ALLOW),
        ("git show HEAD:api/.env", Decision.ASK),
        ("git diff --no-index /dev/null ../x", Decision.ASK),
        ("git diff a.py ~/x", Decision.ASK),
        ("git diff --output=a.py", Decision.DENY),
        ("git log -p --output a.py", Decision.DENY),
    ],
)
async def test_a_rule_for_looking_at_git_does_not_cover_other_files(desk, command, decision):
    desk.permissions.change_mode(Mode.ASK)
    desk.set_rules(Rules.parse({"edit": "deny", "shell": {"*": "deny", "git *": "allow"}}))
    assert (
        desk.permissions.judge((await desk.prepare("shell", command=command)).accesses).decision is decision
    )


async def test_a_command_that_only_looks_cannot_write(desk):
    await committed_secret(desk)
    desk.add("--output=a.py")
    desk.permissions.change_mode(Mode.ASK)
    await denied(desk, "git diff --o*", "Read-only file system")


async def test_a_rule_against_editing_binds_commands(desk):
    desk.add("vendor/lib.py")
    desk.set_rules(Rules.parse({"edit": {"vendor/*": "deny"}}))
    await works(desk, "cat vendor/lib.py; touch other.py")
    await denied(desk, "rm vendor/lib.py", "Read-only file system")


async def test_what_undo_has_no_copy_of_is_read_only_until_the_user_allows_it(desk):
    model = desk.add("data/model.bin")
    desk.uncovered = {model: "is more than undo has room for"}
    for command in ("echo x >data/model.bin", "rm -rf data", "mv data gone"):
        result = await desk.run(command)
        assert result.failed
        assert "data/model.bin is more than undo has room for" in result.text
        assert model.read_text() == "hush\n"
    action = await desk.prepare("shell", command="echo x >data/model.bin", writes=["data"])
    verdict = desk.permissions.judge(action.accesses)
    assert verdict.decision is Decision.ASK
    await action.run()
    assert model.read_text() == "x\n"
    desk.permissions.grants.give(verdict.for_chat)
    await works(desk, "rm -r data")


async def test_thousands_of_uncovered_files_do_not_stop_commands(desk):
    desk.uncovered = {desk.add(f"data/{number % 150}/{number}"): "has no copy" for number in range(1_500)}
    await works(desk, "touch made; rm -rf data; true")
    assert all(map(Path.exists, desk.uncovered))


@given(st.sets(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=5).map("/".join), max_size=300))
def test_gathering_keeps_every_path_guarded(names):
    paths = {Path("/shop", name) for name in names}
    merged = view_builder._merged_into_folders(paths)
    assert len(merged) <= view_builder._MOST_UNCOVERED
    assert all(not merged.isdisjoint((path, *path.parents)) for path in paths)
    assert all(path.is_relative_to("/shop") for path in merged)


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed.")
async def test_npm_test_works_from_a_node_in_the_home_folder(desk, monkeypatch):
    prefix, npm = desk.home / ".nvm/versions/node/v1", Path(shutil.which("npm")).resolve()
    if npm.name != "npm-cli.js" or "nodejs" in npm.parts:
        pytest.skip("This npm is spread over the system, so it cannot be copied.")
    shutil.copytree(npm.parents[1], prefix / "lib/node_modules/npm")
    (prefix / "bin").mkdir()
    shutil.copy(shutil.which("node"), prefix / "bin")
    (prefix / "bin/npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")
    on_path(monkeypatch, prefix / "bin")
    desk.add("package.json", '{"scripts": {"test": "node -p process.execPath"}}')
    assert f"{prefix}/bin/node" in await works(desk, "npm test")
