"""What Plan mode refuses."""

from tuppence.workspace.permissions.intents import Access
from tuppence.workspace.permissions.tool_kinds import Use

_NO_CHANGES = "Plan mode changes nothing. Describe the change; the user can switch mode to have it made."


def refusal_in_plan(access: Access) -> str:
    """Why Plan mode refuses this, for the model, or ""."""
    if access.use is not Use.RUN:
        return _NO_CHANGES if access.use.changes else ""
    if access.no_sandbox:
        return (
            "Plan mode runs commands only in a read-only sandbox, and there is none. "
            f"{access.no_sandbox} Use read, list, glob and grep instead."
        )
    if not access.sandboxed or access.writes:
        return (
            f"{_NO_CHANGES} Its commands are read-only and offline: leave out unsandboxed, writes and hosts."
        )
    return "" if access.read_only else "The user has switched to Plan mode. Call again to run it read-only."
