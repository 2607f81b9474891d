"""Where a message that is not sent yet is stored."""

from tuppence.core.messages import Attachment
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore

# Both are by `Chat.draft_owner`.
DRAFT_TEXT = StateKey("draft", str, "")
DRAFT_ATTACHMENTS = StateKey("attached/draft", tuple[Attachment, ...], ())


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def move_draft(state: StateStore, old: str, new: str) -> None:
    """Add one owner's draft to the end of another's."""
    state.set(DRAFT_TEXT.of(new), joined(state.get(DRAFT_TEXT.of(new)), state.get(DRAFT_TEXT.of(old))))
    state.set(DRAFT_TEXT.of(old), "")
    if attached := state.get(DRAFT_ATTACHMENTS.of(old)):
        state.set(DRAFT_ATTACHMENTS.of(new), state.get(DRAFT_ATTACHMENTS.of(new)) + attached)
        state.set(DRAFT_ATTACHMENTS.of(old), ())
