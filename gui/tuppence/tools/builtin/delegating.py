"""The task and skill tools."""

from msgspec.structs import replace

from tuppence.core.actions import DEFAULT_AGENT, DELEGATE
from tuppence.core.errors import ToolError
from tuppence.tools.tool import Context, Filled, LivePlan, Progress, Tool, ToolOutput, ToolPlan
from tuppence.workspace.permissions.permissions import Access, Use


class Task(Tool, frozen=True):
    name = "task"
    verb = DELEGATE
    description = "Give a self-contained job to a sub-agent with its own context, and get its report."
    takes_masks = True

    prompt: Filled
    agent: str = ""

    def subject(self) -> str:
        return f"{self.agent}: {self.prompt}" if self.agent else self.prompt

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (Access(context.permissions.folder, Use.INVOKE, subject=self.agent.lower() or DEFAULT_AGENT),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> LivePlan:
        async def run(progress: Progress) -> ToolOutput:
            assert context.delegate
            report = await context.delegate(self.prompt, self.agent, progress)
            text = context.masker().masked(report.text)
            if len(text) > context.output_bytes:
                text = f"{text[: context.output_bytes]}\n[Cut. Ask for a shorter report.]"
            return replace(report, text=text)

        return LivePlan(run)


class UseSkill(Tool, frozen=True, rename={"skill": "name"}):
    name = "skill"
    verb = "Use skill"
    description = "Load a skill's instructions."
    only_reads = True

    skill: Filled

    def subject(self) -> str:
        return self.skill

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (Access(context.permissions.folder, Use.INVOKE, subject=self.skill.lower()),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        if not (skill := context.skills.get(self.skill.lower())):
            raise ToolError(f"There is no such skill. The skills are: {', '.join(context.skills)}.")
        body = skill.body.replace("${CLAUDE_SKILL_DIR}", str(skill.folder))
        return ToolPlan(lambda: ToolOutput(f"{body}\n\n[This skill's files are in {skill.folder}.]"))
