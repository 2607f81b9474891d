"""The typed name of a value in `StateStore`. Each feature declares its own keys."""

from typing import Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class StateKey(Struct, Generic[T], frozen=True):
    name: str  # stored in users' databases, so it must not change
    kind: type[T]
    default: T

    def of(self, *owner: object) -> "StateKey[T]":
        """The key for one chat, project or provider. A key that ends in a chat's id is deleted with the chat."""
        return StateKey("/".join(map(str, (self.name, *owner))), self.kind, self.default)

    def includes(self, name: str) -> bool:
        """Whether `of` can give this stored name."""
        return name.startswith(f"{self.name}/")
