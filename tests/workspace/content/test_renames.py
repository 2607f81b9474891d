import random

from tuppence.workspace.content.renames import RenameCandidate, new_paths


def files(contents, is_link=False):
    return {name: RenameCandidate(it, is_link, lambda it=it: it) for name, it in contents.items()}


def test_moved_files_are_found_despite_edits_indents_and_line_ends():
    for seed in range(20):
        chance = random.Random(seed)
        old = {f"old/{n}": ["import os", *(f"x = {chance.random()}" for _ in range(9))] for n in range(30)}
        moves = dict(zip(old, chance.sample([f"new/{n}" for n in range(30)], 30), strict=True))
        new = {moves[name]: [*chance.sample(it, 7), "added"] for name, it in old.items()}
        gone = files({name: "\n".join(it).encode() for name, it in old.items()})
        made = files({name: "\r\n  ".join(it).encode() for name, it in new.items()})
        assert new_paths(gone, made, 30) == moves, seed


def test_equal_files_keep_their_names_and_a_link_never_becomes_a_file():
    gone, made = {"a/x": b"1", "a/y": b"1"}, {"b/y": b"1", "c/x": b"1"}
    assert new_paths(files(gone), files(made), 9) == {"a/x": "c/x", "a/y": "b/y"}
    assert new_paths(files(gone, is_link=True), files(made), 9) == {}


def test_past_the_limit_only_unchanged_files_are_paired():
    gone, made = {"a": b"1\n2\n3", "b": b"same"}, {"c": b"1\n2\n4", "d": b"same", "e": b"other"}
    assert new_paths(files(gone), files(made), 1) == {"b": "d"}
    assert new_paths(files(gone), files(made), 2) == {"a": "c", "b": "d"}
