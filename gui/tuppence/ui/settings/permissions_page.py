"""The sandbox, grants, the user's rules and trusted projects."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

from tuppence.app.projects.approvals import SavedGrant
from tuppence.app.projects.files import sandbox_problem
from tuppence.core.errors import SettingsError
from tuppence.core.text import shortened
from tuppence.settings.schema import PROJECT_FILE, McpSettings
from tuppence.tools.mcp.notation import in_full
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import Grow, clear, column, frame, row
from tuppence.ui.kit.pickers import Picker
from tuppence.ui.kit.tasks import spawn, spawned
from tuppence.ui.kit.widgets import Remark, button, field, hint, label, named
from tuppence.ui.settings.page import SettingsContext, SettingsPage
from tuppence.workspace.permissions.rules import ANY, KEYS, Decision

_SANDBOX = (
    "Commands run in a sandbox: only hosts that you allow, no secret files, "
    "no other projects, and writes only in this one."
)
_RULES = (
    "For every project. The last match wins, and a deny holds in every mode. * stands for any text. "
    "A rule on edit covers every change to a file, and one on read covers searches too."
)
_TRUST = (
    f"Until you trust a project, its own rules ({PROJECT_FILE}, agents, commands) can only restrict, "
    "and its MCP servers do not start. Trust lapses if a new folder of agents' settings appears in it."
)


class PermissionsPage(SettingsPage):
    def __init__(self, context: SettingsContext) -> None:
        super().__init__()
        self._services, self._project = context.services, context.chat.project
        self._sandbox, self._project_rules, self.remark = Remark(), Remark(), Remark()
        self._standing, self._rules, self._folders = column(), column(), column()
        self._tool = Picker.among("Tool", KEYS, "shell")
        self._pattern = field("Pattern", placeholder="git diff *, src/*, example.com, or empty for all")
        self._pattern.returnPressed.connect(self._add)
        self._decision = Picker.among("Decision", tuple(Decision), Decision.ASK)
        self.lay_out(
            label("Sandbox", "title"),
            self._sandbox,
            12,
            label("Grants", "title"),
            self._standing,
            12,
            label("Rules", "title"),
            hint(_RULES),
            self._rules,
            row(self._tool, self._pattern, self._decision, button("Add rule", self._add)),
            self.remark,
            12,
            label("Trusted projects", "title"),
            hint(_TRUST),
            self._folders,
            self._project_rules,
            spacing=10,
        )
        self._show_rules()
        self._show_folders()
        spawn(self, self._show_standing())
        spawn(self, self._show_sandbox())

    async def _show_sandbox(self) -> None:
        problem = await sandbox_problem(self._project or self._services.folders.data)
        text = f"Commands have no sandbox, so they ask. {problem}" if problem else _SANDBOX
        self._sandbox.say(text, "bad" if problem else "good")

    async def _show_standing(self) -> None:
        titles = await self._services.index.titles()
        lines = []
        for each in reversed(self._services.approvals.grants):
            where = f"in the chat “{shortened(titles.get(each.chat, ''), 40)}”" if each.chat else "always"
            project = home_relative(Path(each.project)) if each.project else "every project"
            text = f"Allow {each.grant}: {where}, in {project}"
            lines.append(_line(text, _action("Revoke", str(each.grant), partial(self._revoke, each))))
        _fill(self._standing, lines, "None. A card offers them when the agent asks for something.")

    def _revoke(self, approval: SavedGrant) -> None:
        self._services.approvals.revoke(approval)
        spawn(self, self._show_standing())

    def _show_rules(self) -> None:
        lines = []
        for tool in self._services.settings.config.permission:
            for pattern, decision in self._patterns(tool).items():
                name, change = f"{tool}   {pattern}", partial(self._set_rule, tool, pattern)
                picker = Picker.among(name, tuple(Decision), decision.lower(), change)
                remove = _action("Remove", f"{tool} {pattern}", partial(change, None))
                lines.append(_line(name, picker, remove))
        _fill(self._rules, lines, "None, so the mode alone decides.")

    def _patterns(self, tool: str) -> dict[str, str]:
        written = self._services.settings.config.permission.get(tool, {})
        return {ANY: written} if isinstance(written, str) else dict(written)

    def _add(self) -> None:
        self._set_rule(self._tool.choice, self._pattern.text().strip() or ANY, self._decision.choice, True)

    @spawned
    async def _set_rule(self, tool: str, pattern: str, decision: str | None, is_new: bool = False) -> None:
        is_table = isinstance(self._services.settings.load().permission.get(tool), dict)
        patterns = self._patterns(tool)
        # A new catch-all goes first, or it would override the patterns that are there.
        wanted = ({ANY: decision} if pattern == ANY else {}) | patterns | {pattern: decision}
        kept = {name: str(value) for name, value in wanted.items() if value}
        if is_table and kept and (pattern != ANY or ANY in patterns):  # in place, to keep comments
            await self._services.settings.change({("permission", tool, pattern): kept.get(pattern)})
        else:
            value = kept[ANY] if list(kept) == [ANY] else kept or None
            await self._services.settings.change({("permission", tool): value})
        if is_new:
            self._pattern.clear()
        self._show_rules()
        self.remark.say("Saved. It holds from the next run.", "good")

    def _show_folders(self) -> None:
        approvals, lines = self._services.approvals, []
        for folder in dict.fromkeys(filter(None, (self._project, *map(Path, approvals.trusted())))):
            trusted, name = approvals.trusts(folder), home_relative(folder)
            verb = "Stop trusting" if trusted else "Trust"
            action = _action(verb, name, partial(self._trust, folder, not trusted))
            lines.append(_line(f"{name} is {'trusted' if trusted else 'not trusted'}", action))
        _fill(self._folders, lines, "None.")
        self._shown_servers: list[McpSettings] = []
        try:
            rules = approvals.rules_of(self._project) if self._project else []
        except SettingsError as error:
            self._project_rules.complain(error)
        else:
            self._shown_servers = approvals.servers_of(self._project) if self._project else []
            lists = {"rules": rules, "MCP servers": [*map(in_full, self._shown_servers)]}
            self._project_rules.say(
                "\n".join("\n".join([f"This project's {name}:", *it]) for name, it in lists.items() if it)
            )

    def _trust(self, folder: Path, trusted: bool) -> None:
        servers = self._shown_servers if folder == self._project else ()
        self._services.approvals.set_trust(folder, trusted, servers)
        self._show_folders()


def _action(verb: str, subject: str, on_click: Callable[[], object]) -> QWidget:
    return named(button(verb, on_click), f"{verb} {subject}")


def _line(text: str, *controls: QWidget) -> QLayout:
    return row(Grow(label(text, wrap=True)), *controls, margins=(12, 6, 6, 6))


def _fill(layout: QBoxLayout, lines: list[QLayout], otherwise: str) -> None:
    clear(layout)
    for widget in [frame(line, "card") for line in lines] or [label(otherwise, tone="muted")]:
        layout.addWidget(widget)
