from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS, Use


def test_rules_know_every_built_in_tool(project):
    assert {spec.name for spec in project.tools.all_specs} == set(TOOL_KINDS)


def test_rules_on_reading_bind_every_other_tool_that_reads():
    unbound = [name for name, kind in TOOL_KINDS.items() if kind.use is Use.READ and not kind.reveals]
    assert unbound == ["read"]
