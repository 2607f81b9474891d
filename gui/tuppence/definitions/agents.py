"""What an agent is made from."""

from msgspec import Struct

from tuppence.core.resources import resource


class AgentDefinition(Struct, frozen=True):
    prompt: str
    temperature: float | None = None
    context_length: int | None = None


def default_agent() -> AgentDefinition:
    return AgentDefinition(resource("prompts/code.md").read_text("utf-8").strip())
