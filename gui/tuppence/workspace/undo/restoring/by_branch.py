"""Picks the steps that belong to the branch that is checked out."""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from tuppence.workspace.git.index import IndexEntry
from tuppence.workspace.undo.reading.branches import Branch, BranchReader, staged_in
from tuppence.workspace.undo.reading.states import state_at, status_of
from tuppence.workspace.undo.restoring.plan import all_changes
from tuppence.workspace.undo.storage.journal import Step
from tuppence.workspace.undo.storage.listings import stamp_of


def by_branch(steps: Iterable[Step]) -> tuple[list[Step], dict[bytes, Branch]]:
    """The steps for here, and the paths that were changed on other branches."""
    branches, staged = BranchReader(), cache(staged_in)
    here: list[Step] = []
    away: dict[bytes, list[Step]] = {}
    for step in steps:
        if step.branch and not branches.is_current(step.branch, step.path):
            away.setdefault(step.branch.name, []).append(step)
        elif step.branch and step.blob and _is_as_staged(step, staged(step.branch.top_of(step.path))):
            here.append(replace(step, after=state_at(step.path)))  # git wrote it on the way back
        else:
            here.append(step)
    return here, {
        change.path: branch
        for its_steps in away.values()
        for change in all_changes(its_steps)
        if change.old != change.new and not change.is_incidental and (branch := its_steps[0].branch)
    }


def _is_as_staged(step: Step, staged: dict[bytes, IndexEntry]) -> bool:
    entry, status = staged.get(step.path), status_of(step.path)
    return bool(entry and status and entry.id == step.blob and hash(entry.status) == stamp_of(status))
