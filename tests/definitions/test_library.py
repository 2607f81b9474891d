import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuppence.core.errors import DefinitionError, SettingsError
from tuppence.definitions import front_matter
from tuppence.definitions.library import Librarian
from tuppence.definitions.sources import Flavour
from tuppence.definitions.templates import Template


@pytest.fixture
def load(home, project, tmp_path):
    def load(files):
        for name, text in files.items():
            path = tmp_path / name[2:] if name.startswith("~/") else project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        return librarian.load(project)

    librarian = Librarian(home)
    return load


@pytest.fixture
def agent(load):
    return lambda text, folder=".tuppence": load({f"{folder}/agents/x.md": text}).agents["x"]


def rules(definition):
    assert not definition.problem
    return [(line.tool, line.pattern, line.decision) for line in definition.restrictions.rules]


def test_the_bundled_ones_all_load(load):
    library = load({})
    assert (list(library.agents), len(library.commands)) == (["code", "review"], 5)
    assert not [it.problem for it in (*library.agents.values(), *library.commands.values()) if it.problem]


def test_every_key_of_an_agent_is_read(agent):
    found = agent(
        "---\ndescription: Reviews\nmodel: a/b/c\ntemperature: 0.2\ncontextLength: 131072\npermission:\n  edit: deny\n"
        '  shell: {"*": ask, "git diff *": allow}\n  external_directory: {"~/notes/*": allow}\n---\nYou review.\n'
    )
    assert (found.model, found.temperature, found.context_length, found.body) == (
        "a/b/c",
        0.2,
        131_072,
        "You review.",
    )
    assert rules(found) == [
        ("edit", "*", "deny"),
        ("shell", "*", "ask"),
        ("shell", "git diff *", "allow"),
        ("external_directory", "~/notes/*", "allow"),
    ]


def test_a_colon_in_an_unquoted_value_beside_a_nested_map(agent):
    found = agent("---\ndescription: Checks SQL: joins first # always\npermission:\n  edit: deny\n---\nBody")
    assert (found.description, rules(found)) == ("Checks SQL: joins first # always", [("edit", "*", "deny")])


def test_a_description_over_unindented_lines_that_look_like_keys(agent):
    found = agent(
        '---\ndescription: Use when…\nuser: "tidy this"\n<example>\nmodel: opus\n---\nBody', ".claude"
    )
    assert (found.description, found.model) == ('Use when…\nuser: "tidy this"\n<example>', "opus")


def test_a_byte_order_mark_crlf_letter_case_and_blank_lines(agent):
    found = agent(
        "\ufeff\r\n---\r\nDescription: Hi\r\nPermission:\r\n\tEdit: Deny\r\n\r\n---\r\nOne\r\nTwo\r\n"
    )
    assert (found.description, found.body, rules(found)) == ("Hi", "One\nTwo", [("edit", "*", "deny")])


@pytest.mark.parametrize(
    "written",
    [
        "permissions: {edit: deny}",
        "permission:\n  edit:\n    *: deny",
        "tools: {edit: false}",
        "permission:\n\xa0\xa0edit:\xa0deny",
    ],
)
def test_restrictions_in_other_spellings_are_enforced(agent, written):
    assert rules(agent(f"---\n{written}\n---\n")) == [("edit", "*", "deny")]


@pytest.mark.parametrize(
    ("written", "tools"),
    [
        ("Read, Grep, Teleport", ("read", "grep", "teleport")),
        ("Read", ("read",)),
        ("[]", ()),
        ("{read: true, grep: true, bash: false}", ("read", "grep")),
        ('{"*": false, read: true}', ("read",)),
        ("\n- Bash\n- mcp__db__query", ("shell", "db__query")),
        ("", None),
    ],
)
def test_tools_in_each_form(agent, written, tools):
    assert agent(f"---\ntools: {written}\n---\n").restrictions.tools == tools


def test_an_opencode_map_of_tools_only_switches_some_off(agent):
    found = agent("---\ntools: {read: true, bash: false}\n---\n", ".opencode")
    assert (found.restrictions.tools, rules(found)) == (None, [("shell", "*", "deny")])


@pytest.mark.parametrize("opening", ["```markdown\n---", "# Reviewer\n\n---", "---\n---", "----", "—"])
def test_restrictions_below_a_title_or_a_fence_do_not_pass_for_the_prompt(agent, opening):
    assert "must come first" in agent(f"{opening}\ntools: [read]\n---\nYou review.").problem


def test_prose_below_an_underlined_title_is_no_front_matter(agent):
    assert agent(text := "Review\n------\nContext: a shop").body == text


def test_an_option_reads_alike_in_any_letter_case(load):
    text = "---\noptions:\n  page: {Type: File, Multiple: yes}\n  place: Folder\n---\nGo"
    page, place = load({".tuppence/commands/x.md": text}).command("x").options.values()
    assert (page.type, page.multiple, place.type, place.multiple) == ("file", True, "folder", False)


def test_with_no_front_matter_the_whole_file_is_the_prompt(agent):
    assert agent("Just: a prompt\n---\nmore").body == "Just: a prompt\n---\nmore"


@pytest.mark.parametrize(
    ("head", "problem"),
    [
        ("permission: {edit: deny\n---", "cannot be read"),
        ("permission:\n  edit: never\n---", "allow, ask or deny"),
        ("permission:\n  edti: deny\n---", "which is no tool"),
        ("description: x\npermision:\n  edit: deny\n---", "Did you mean"),
        ("description: x\n  permission:\n    edit: deny\n---", "is indented"),
        ("tools: [read]\ntools: [edit]\n---", "given twice"),
        ("temperature: hot\n---", "“temperature” is wrong"),
        ("contextLength: 32,768\n---", "“contextLength” is wrong: write a whole number"),
        ("permission:\n  shell: {“rm *”: deny}\n---", "curly quotation marks"),
        ("permission: {edit: deny}\nBody", "no closing"),
    ],
)
def test_a_file_whose_restrictions_cannot_be_read_is_listed_and_not_run(load, head, problem):
    library = load({".tuppence/agents/x.md": f"---\n{head}\n", ".tuppence/agents/code.md": f"---\n{head}\n"})
    with pytest.raises(SettingsError, match=problem):
        library.agent("x")
    assert library.agent("code").body.startswith("You are Tuppence")
    assert sum(bool(it.problem) for it in library.agents.values()) == 2


def test_each_tools_files_are_read_where_they_lie_by_their_own_rules(load):
    library = load(
        {
            "~/.config/knosh/knosh.json": json.dumps({"agentsDir": "~/mine"}),
            "~/mine/k.md": '---\npermission:\n  text-read: {"/src/*": allow, "*": deny}\n---\n',
            ".opencode/agent/team/o.md": "---\nmode: subagent\nsteps: 7\npermission: {bash: ask, write: deny, lsp: deny}\n---\n",
            "~/.claude/agents/file.md": "---\nname: named\ntools: Read, Bash(git log:*)\ndisallowedTools: WebFetch\n---\n",
            ".claude/skills/pdf/SKILL.md": "---\ndescription: Reads PDFs\nallowed-tools: Bash(pdftotext *)\n---\nUse it.",
            ".claude/skills/pdf/reference.md": "Not a skill",
            "~/tuppence/agents/review.md": "---\ndisable: true\n---\n",
        }
    )
    assert list(library.agents) == ["code", "k", "named", "team/o"]
    assert rules(library.agent("k")) == [("read", "*", "deny"), ("read", "/src/*", "allow")]
    opencode = library.agent("team/o")
    assert (opencode.in_picker, opencode.max_iterations) == (False, 7)
    assert rules(opencode) == [("shell", "*", "ask"), ("edit", "*", "deny")]
    assert rules(library.agent("named")) == [
        ("shell", "*", "deny"),
        ("shell", "git log *", "ask"),
        ("fetch", "*", "deny"),
    ]
    assert (list(library.skills), rules(library.command("pdf"))) == (
        ["pdf"],
        [("shell", "pdftotext *", "allow")],
    )


def test_a_projects_link_to_a_private_file_is_not_read(load, project, tmp_path):
    (tmp_path / "private.md").write_text("private")
    (project / ".claude/agents").mkdir(parents=True)
    (project / ".claude/agents/x.md").symlink_to(tmp_path / "private.md")
    assert (load({}).agents["x"].body, "links to" in load({}).agents["x"].problem) == ("", True)


def test_options_make_one_run_for_each_combination(load):
    options = "options:\n  file: {type: file, multiple: true}\n  style: {choices: [google, numpy], default: google, multiple: true}"
    command = load({".tuppence/commands/c.md": f"---\nparallel: 4  # at once\n{options}\n---\nx"}).command(
        "c"
    )
    assert command.combinations({"file": ["a", "b", "a"]}) == [{"file": it, "style": "google"} for it in "ab"]
    assert len(command.combinations({"file": ["a", "b"], "style": ["NumPy", "google"]})) == 4
    for given_values, problem in (
        ({}, "needs a value"),
        ({"file": ["a"], "style": ["x"]}, "cannot be"),
        ({"z": []}, "no option"),
    ):
        with pytest.raises(SettingsError, match=problem):
            command.combinations(given_values)


@pytest.mark.parametrize(
    ("flavour", "template", "arguments", "text"),
    [
        (Flavour.TUPPENCE, "Fix {{ file }} for $5: $ARGUMENTS", "now", "Fix a.py for $5: now"),
        (Flavour.TUPPENCE, "Fix {{file}}", "gently", "Fix a.py\n\ngently"),
        (Flavour.OPENCODE, "$1|$2", '"a b" c d', "a b|c d"),
        (Flavour.OPENCODE, "$1|$3.", "a", "a|."),
        (Flavour.CLAUDE, "$0|$ARGUMENTS[1]|$second|$HOME", "a b", "a|b|b|$HOME"),
        (Flavour.CLAUDE, "$ARGUMENTS", "{{file}} $0 !`ls` @a.txt", "{{file}} $0 !`ls` @a.txt"),
        (
            Flavour.OPENCODE,
            "See @scope/package, @name and me@a.txt",
            "",
            "See @scope/package, @name and me@a.txt",
        ),
    ],
)
def test_placeholders_follow_their_tools_rules(project, flavour, template, arguments, text):
    filled = Template(template, flavour, {"file": "a.py"}, ("first", "second")).fill(arguments, project)
    assert (filled.text, filled.snippets, filled.files) == (text, (), ())


def test_snippets_and_files_are_found(project):
    filled = Template("Read @a.txt. Log: !`git log $ARGUMENTS`", Flavour.OPENCODE, {}).fill(
        "-3 'a b'", project
    )
    assert (filled.files, filled.snippets) == (("a.txt",), ("git log -3 'a b'",))


@given(st.text("a '\"`$();&|\\\n", min_size=1), st.sampled_from(["{{x}}", '"{{x}}"', "'{{x}}'"]))
def test_a_value_in_a_snippet_stays_one_word(tmp_path_factory, value, place):
    [snippet] = (
        Template(f"!`echo {place}`", Flavour.TUPPENCE, {"x": value})
        .fill("", tmp_path_factory.getbasetemp())
        .snippets
    )
    assert shlex.split(snippet) == ["echo", value]


@given(
    st.lists(
        st.sampled_from(["description: a: b", "user: 'x", "  more", "", "model: m", "# note", "color: ["])
    ),
    st.data(),
)
def test_a_deny_survives_whatever_stands_around_it(lines, data):
    lines.insert(data.draw(st.integers(0, len(lines))), "permission:\n  edit: deny")
    try:
        assert front_matter.fields("\n".join(lines))["permission"] == {"edit": "deny"}
    except DefinitionError as error:
        assert str(error).endswith(".")  # noqa: PT017


@pytest.mark.parametrize("name", ["loop", "loop.md"])
def test_a_link_that_leads_nowhere_hides_no_definition(load, project, name):
    (folder := project / ".claude/agents").mkdir(parents=True)
    (folder / name).symlink_to(name)
    assert load({".claude/agents/x.md": "Be brief."}).agents["x"].body == "Be brief."


def test_yaml_aliases_are_read_unless_they_would_multiply(agent):
    assert rules(agent("---\npermission: {edit: &no deny, shell: *no}\n---\n"))[1] == ("shell", "*", "deny")
    levels = "".join(f", &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(8))
    assert "more than 8 aliases" in agent(f"---\ntools: [&a0 [read]{levels}]\n---\n").problem
