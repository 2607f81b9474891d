"""Kinds of id. All are strings when stored, but the type checker keeps them apart."""

from typing import NewType

ChatId = NewType("ChatId", str)  # of a chat or a batch; a child's is PARENT.NAME
CallId = NewType("CallId", str)  # of a tool call
ModelRef = NewType("ModelRef", str)  # PROVIDER/MODEL
ProjectId = NewType("ProjectId", str)  # the project's resolved path, or "" until one is chosen
