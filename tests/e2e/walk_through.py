"""Follows docs/first-task.md with a real mouse in the real window, and redraws its pictures and the README's.

.venv/bin/python -m tests.e2e.walk_through

The model's answers and token counts are scripted. It uses the fonts Inter and JetBrains Mono if you have them.
"""

import contextlib
import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

import platformdirs
from PIL import Image, ImageChops

from tests.e2e.parts import screen as screen_part
from tests.e2e.parts import secret_service
from tests.e2e.parts.package_index import write
from tests.e2e.parts.processes import scratch_env, wait_for
from tests.e2e.user import tuppence
from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, call

PICTURES = Path(__file__).parents[2] / "docs/pictures"
KEY, MODEL = "sk-ant-api03-0123456789abcdefghij", "claude-sonnet-5-6"
PROMPT = "Invoice totals are a cent out on some lines. Find out why and fix it."
MESSAGE = "Round line tax half up, without floats"
FONTS = f"""<fontconfig><dir>{platformdirs.user_data_path("fonts")}</dir>
<alias binding="strong"><family>sans-serif</family><prefer><family>Inter</family></prefer></alias>
<alias binding="strong"><family>monospace</family><prefer><family>JetBrains Mono</family></prefer></alias>
<match target="font"><edit name="rgba" mode="assign"><const>none</const></edit></match>
</fontconfig>"""
GRAB = """
import sys
from PySide6.QtGui import QGuiApplication
QGuiApplication([]).primaryScreen().grabWindow(0, *map(int, sys.argv[2:])).save(sys.argv[1], "BMP")
"""
FILES = {
    ".gitignore": "__pycache__/\n",
    "CHANGELOG.md": "# Changelog\n\n## Unreleased\n\n- Invoices show their due date.\n",
    "billing/__init__.py": "",
    "billing/totals.py": """from decimal import Decimal

CENT = Decimal("0.01")


def line_net(price: Decimal, quantity: int) -> Decimal:
    return price * quantity


def discounted(net: Decimal, percent: int) -> Decimal:
    return (net * (100 - percent) / 100).quantize(CENT)


def line_tax(net: Decimal, rate: Decimal) -> Decimal:
    return Decimal(str(round(float(net * rate), 2)))
""",
    "tests/__init__.py": "",
    "tests/test_totals.py": """import unittest
from decimal import Decimal as D

from billing.totals import discounted, line_net, line_tax


class Totals(unittest.TestCase):
    def test_net(self):
        self.assertEqual(line_net(D("1.25"), 2), D("2.50"))

    def test_discount(self):
        self.assertEqual(discounted(D("80"), 10), D("72.00"))

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(line_tax(D("2.50"), D("0.19")), D("0.48"))
""",
}
FIX = [
    {"old": "import Decimal", "new": "import ROUND_HALF_UP, Decimal"},
    {
        "old": "    return Decimal(str(round(float(net * rate), 2)))",
        "new": "    tax = net * rate\n    return tax.quantize(CENT, ROUND_HALF_UP)",
    },
]
NOTE = [{"old": "date.\n", "new": "date.\n- Tax on a line rounds half a cent up.\n"}]
OTHER_CHATS = [
    ("website", "Find the broken RSS dates", 21_000),
    ("website", "Dark theme for the docs", 46_000),
    ("invoices", "Explain the retries", 9_000),
    ("invoices", "Plan the PDF export", 33_000),
]


def answer(text, *calls, cached=0, new=0, out=0):
    counts = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": new}
    return Answer(text, list(calls), usage=(4, out), extra_usage=counts)


def script(server):
    reads = (call("read", path=it) for it in ("billing/totals.py", "tests/test_totals.py", "CHANGELOG.md"))
    cause = "`line_tax` rounds a `float`, which stores 0.475 as 0.47499…, so half a cent is lost."
    done = (
        "The tax went through a `float` in `billing/totals.py:15`, so 19% of 2.50 came to 0.47. "
        "It now stays a `Decimal` and rounds half a cent up."
    )
    server.script(
        answer("", call("grep", pattern="tax|total"), new=2130, out=96),
        answer("", *reads, cached=2130, new=410, out=184),
        answer(cause, call("edit", path="billing/totals.py", edits=FIX), cached=2540, new=890, out=402),
        answer("", call("edit", path="CHANGELOG.md", edits=NOTE), cached=3430, new=460, out=131),
        answer(done, cached=3890, new=170, out=74),
    )


def with_few_colours(picture):
    """A third of the size. The commonest colours stay exact, or the panes' backgrounds would merge."""
    flat = {colour for _, colour in sorted(picture.getcolors(2**24))[-32:]}
    rough = picture.quantize(224, Image.Quantize.MAXCOVERAGE).convert("RGB")
    pairs = zip(picture.get_flattened_data(), rough.get_flattened_data(), strict=True)
    rough.putdata([exact if exact in flat else near for exact, near in pairs])
    return rough.quantize(256)


class Walk:
    def __init__(self, screen, home, env, server):
        self.screen, self.home, self.server, self.project = screen, home, server, home / "invoices"
        self.env = scratch_env(home) | env | {"TUPPENCE_HOME": str(home / "tuppence")}
        self.env["OLLAMA_HOST"] = f"{server.url}/none"
        write(home, {".gitconfig": "[user]\nname = Ada\nemail = ada@example.org\n", "website/index.html": ""})
        provider = f'[providers.anthropic]\nbase_url = "{server.url}"\nlocal = false\n'
        write(home, {".config/fontconfig/fonts.conf": FONTS, "tuppence/config.toml": provider})
        write(self.project, FILES)
        self.run("sh", "-c", "git init -b main && git add . && git commit -m 'Add totals'")
        server.key, server.pages["/v1/models?limit=1000"] = KEY, {"data": [{"id": MODEL}]}

    def run(self, *command, folder=None):
        return subprocess.check_output(command, cwd=folder or self.project, env=self.env, text=True)

    @contextlib.contextmanager
    def window(self, theme):
        config = self.home / "tuppence/config.toml"
        rest = (it for it in config.read_text().splitlines(True) if not it.startswith("theme"))
        config.write_text(f'theme = "{theme}"\n{"".join(rest)}')
        with tuppence(self.screen, self.home, self.env) as self.user:
            self.xdotool("windowsize", "--sync", self.user.window.id, 1440, 840)
            self.user.window = self.screen.window("Tuppence")
            self.still()
            try:
                yield self.user
            except AssertionError:
                print("The window shows:", *(it[0] for it in self.user.history[-1]), sep="\n  ")
                raise
            self.back()
            self.user.quit()

    def xdotool(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=self.env | self.screen.env, check=True)

    def back(self):
        """With no window manager, nothing does this after a dialog."""
        self.screen.focus(self.user.window)

    def grab(self):
        place, file = self.user.window, self.home / "grabbed"
        box = map(str, (place.x, place.y, place.width, place.height))
        subprocess.run([sys.executable, "-c", GRAB, file, *box], env=self.env | self.screen.env, check=True)
        return Image.open(BytesIO(file.read_bytes()))

    def still(self):
        """The window, once only a cursor or a spinner moves."""
        self.xdotool("mousemove", 1599, 999)
        last = [self.grab()]

        def settled():
            last.append(self.grab())
            moved = ImageChops.difference(*last[-2:]).convert("L").histogram()
            return sum(moved[1:]) < 300

        wait_for(settled, "the window to settle")
        return last[-1]

    def draw(self, name, part=None):
        picture = self.still()
        assert not [it for it in self.user.history[-1] if self.home.name in it[0]], "It shows a scratch path."
        with_few_colours(picture.crop(part)).save(PICTURES / f"{name}.png", optimize=True)

    def ask_and_review(self, user):
        user.click("Key")
        self.screen.type(KEY)
        self.draw("welcome")
        user.click("Test and start")
        user.see(f"Model: {MODEL}")

        user.click(user.see("Choose a project")[0][0])
        user.click("Open a folder…")
        user.see("&Choose")
        self.screen.focus(self.screen.window("[Ff]older|project"))
        self.screen.type(str(self.project))
        self.screen.press("Down", "Return")  # takes the suggestion
        user.click("&Choose")
        user.see("Project: invoices")
        self.back()

        user.click("Check: none")
        user.click("Another command…")
        user.see("Use this check")
        self.screen.focus(self.screen.window("Check command"))
        self.screen.type("python3 -m unittest")
        user.click("Use this check")
        self.back()
        script(self.server)
        user.ask(PROMPT)

        user.see("Apply")
        self.draw("approve")
        user.click("Apply")
        wait_for(lambda: len(self.server.requests) == 4, "the second edit")
        user.see("Edit CHANGELOG.md")
        user.click("Apply")
        user.see("Check passed")

        user.click("Review this run")
        user.see("Commit 2 files")
        self.draw("review")

    def undo_and_commit(self, user):
        user.click("Review this run")
        self.still()
        user.click("Undo this run")
        user.see("Untick all")
        self.still()
        user.click("Undo")
        user.see("Redo")
        wait_for(lambda: self.run("git", "status", "--porcelain") == "", "the undo")
        self.still()
        user.click("Redo")
        wait_for(lambda: len(self.run("git", "diff", "--name-only").split()) == 2, "the redo")
        user.click("Close")
        self.back()

        user.see("Commit 2 files")
        self.still()
        user.click("Commit 2 files")
        user.see("Committed 2 files")
        self.draw("commit", (721, 680, 1440, 840))
        assert self.run("git", "log", "-1", "--format=%s") == f"{MESSAGE}\n"

    def add_other_chats(self):
        for project, prompt, tokens in OTHER_CHATS:
            self.server.script(answer("Done.", new=tokens, out=tokens // 20))
            self.run(sys.executable, "-m", "tuppence", "run", prompt, folder=self.home / project)

    def front_page(self, user):
        user.click(user.see(PROMPT[:20])[0][0])
        user.click("Review this run")
        user.see("Commit 2 files")
        self.still()
        self.server.script(answer(MESSAGE, new=620, out=14))
        user.click("Write it for me")
        wait_for(lambda: not self.server.answers, "the message")
        user.click("Message")
        self.screen.type("Do credit notes round the same way?")
        self.draw("window")


def main():
    PICTURES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        screen_part.start(Path(scratch)) as screen,
        secret_service.start(Path(scratch)) as keyring,
        FakeServer() as server,
    ):
        walk = Walk(screen, Path(scratch), keyring.env, server)
        with walk.window("light") as user:
            walk.ask_and_review(user)
        walk.add_other_chats()
        with walk.window("dark") as user:
            walk.front_page(user)
        with walk.window("light") as user:
            walk.undo_and_commit(user)


if __name__ == "__main__":
    main()
