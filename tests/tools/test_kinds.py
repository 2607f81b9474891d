import pytest

from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS, Use


def test_each_row_names_its_tool_and_the_order_sent_to_providers_stays(project):
    released = "read list glob grep fetch edit write mkdir move delete task skill shell"
    assert [spec.name for spec in project.tools.all_specs] == list(TOOL_KINDS)
    assert " ".join(TOOL_KINDS).startswith(released)


def test_a_context_cannot_be_changed(project):
    with pytest.raises(AttributeError, match="immutable"):
        project.context.delegate = None


def test_rules_on_reading_bind_every_other_tool_that_reads():
    unbound = [name for name, kind in TOOL_KINDS.items() if kind.use is Use.READ and not kind.reveals]
    assert unbound == ["read"]
