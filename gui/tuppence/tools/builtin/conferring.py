"""The todo and question tools, with which the model keeps the user informed and asks for a choice."""

from typing import Annotated

from msgspec import Meta, Struct

from tuppence.core.messages import Checklist, StepStatus
from tuppence.core.requests import ModelQuestion
from tuppence.core.text import shortened, well_formed
from tuppence.tools.tool import Context, LivePlan, Progress, Tool, ToolOutput, ToolPlan
from tuppence.workspace.permissions.permissions import Access, Use

_Line = Annotated[str, Meta(pattern=r"\S", max_length=500)]


class _Item(Struct, frozen=True):
    text: _Line
    status: StepStatus


class Todo(Tool, frozen=True):
    name = "todo"
    verb = "To do"
    description = "Replace your to-do list. For long tasks only."
    only_reads = True
    takes_masks = True

    items: Annotated[tuple[_Item, ...], Meta(max_length=100)]

    def subject(self) -> str:
        return next((_one_line(it.text) for it in self.items if it.status is StepStatus.DOING), "")

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (Access(context.permissions.folder, Use.INVOKE),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        steps = Checklist(tuple((_one_line(it.text), it.status) for it in self.items))
        output = ToolOutput(f"{steps.progress} done.", steps.progress, detail=steps)
        return ToolPlan(lambda: output, is_brief=True)


class AskUser(Tool, frozen=True):
    name = "question"
    verb = "Ask"
    description = "Ask the user when a choice is theirs."
    takes_masks = True

    question: Annotated[str, Meta(pattern=r"\S", max_length=2_000)]
    options: Annotated[tuple[_Line, ...], Meta(max_length=20)] = ()

    def subject(self) -> str:
        return _one_line(self.question)

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (Access(context.permissions.folder, Use.INVOKE),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> LivePlan:
        options = tuple(dict.fromkeys(map(_one_line, self.options)))

        async def run(progress: Progress) -> ToolOutput:
            assert context.requests
            answer = None
            while answer is None:
                answer = await context.requests.ask(
                    ModelQuestion(well_formed(self.question.strip()), options)
                )
            if not answer:
                return ToolOutput("The user skipped the question. Use your own judgement.", "skipped")
            answer = context.masker().masked(well_formed(answer))
            return ToolOutput(f"The user answered: {answer}", shortened(answer, 80))

        return LivePlan(run)


def _one_line(text: str) -> str:
    return well_formed(" ".join(text.split()))
