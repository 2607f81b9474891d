"""Code on which a lexer would run for hours stays plain, and other code keeps its colours."""

import json
import subprocess
import sys

import pytest

from tuppence.core.events import TextDelta
from tuppence.core.messages import AssistantMessage
from tuppence.ui.kit.theme import colors
from tuppence.ui.transcript.markup import highlight

SLOW_IN_C = "int" + "\n" * 6000


def test_a_block_of_blank_lines_opens_and_the_next_block_is_coloured(open_chat):
    text = f"```c\n{SLOW_IN_C}```\n\n```python\nreturn 1\n```"
    chat = open_chat([AssistantMessage("m", text)])
    assert chat.colour("return") == colors().purple


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_a_lexer_that_overruns_gives_no_colours_and_the_next_request_does(language):
    assert highlight.block_colourings(language, [SLOW_IN_C]).result(60) == ()
    [runs] = highlight.block_colourings(language, ["return 1;"]).result(60)
    assert runs[0] == (7, "purple")


def test_the_process_ends_itself_with_nobody_to_end_it():
    request = json.dumps(["c", [SLOW_IN_C]]) + "\n"
    command = [sys.executable, "-m", "tuppence.app.display.lexing"]
    done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")


def test_a_streamed_row_keeps_its_colours_while_the_lexer_is_busy(open_chat):
    chat = open_chat()
    chat.apply(TextDelta("```python\nreturn 1"))
    highlight.block_colourings("c", [SLOW_IN_C])
    assert highlight.row_colouring("python", "return 1 + 234")[0][0] == (7, "purple")
    chat.apply(TextDelta(" + 234"))
    assert chat.colour("234") == colors().accent
