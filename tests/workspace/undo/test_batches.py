def test_an_item_counts_as_undone_once_all_its_changes_are(desk):
    for number, chat in enumerate(("b.0", "b.1", "b.1", "b.2", "b2.0")):
        desk.commands(f"touch {number}", chat=chat)
    for chat in ("b.0", "b.3"):
        with desk.run(chat) as run:
            desk.tool(run, "true", "a.txt")
    for chat in ("b.0", "b.1", "b2.0"):
        desk.undo(chat)
    assert desk.history.undone_within("b") == {"b.0"}
    desk.undo("b.0", redo=True)
    desk.undo("b.1", 0)
    assert desk.history.undone_within("b") == {"b.1"}
