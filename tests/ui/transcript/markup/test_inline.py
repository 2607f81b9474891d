import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuppence.ui.transcript.markup.inline import fragments_in

NAMES = [
    *["__init__.py", "pkg/__init__.py", "__init__", "__pycache__/", "obj.__custom__", "__custom__()"],
    *["__post_init__", "__FILE__", "a/_b_/c", "_draft_.md", "snake_case_name", '__name__ == "__main__"'],
]
PRODUCTS = ["a*b*c", "2*3*4", "x**2 + y**2", "2**3**4", "a**b**c", "(a+b)*(c+d)*e", "a[i]*b[j]*c", "α*β*γ"]
GLOBS = [
    *[
        "*.py",
        "src/*.py",
        "**/*.py",
        "src/**/*.ts",
        "**/node_modules/**",
        "*.test.*",
        "test_*.py",
        "*_test.go",
    ],
    *[
        "src/**",
        "a/*/b/*/c",
        "*foo*.txt",
        "app-*.js",
        "*.{js,ts}",
        "COUNT(*)",
        '"*"',
        ".*foo.*",
        "*/*",
        "*.*",
    ],
]
PATHS = [
    *[r"C:\app\.cache\_tmp", r"\\server\share\_x\.git", r"\\?\C:\_a", r"\\host\c$\#1", r"%APPDATA%\.x\_y"],
    *[r"..\_build\.out", r".\.venv", r"src\app\__init__.py", r"pkg\__init__.py", r"app\.cache", r"src\*.py"],
    *[r"C:\Program Files (x86)\_App\.cfg", r"C:\$Recycle.Bin\[id]", r"D:\a\**\*.cs", r"C:\_a_\_b_", "C:\\"],
]
MATH = [
    *[r"\(a_1 + b_1\)", r"\[ \{x\} *y* \]", "$x*y*z$", r"$$a \\ b_{1} + _c_ \, d$$", r"$\{a\}_i *b* [c](d)$"],
    *[r"\(f(x) &lt; \|y\|\)", r"$ \{ x \} $", r"$a^*b^*$"],
]
WRITTEN = NAMES + PRODUCTS + GLOBS + PATHS + MATH


def marked(source):
    """The text, with <b>, <i> and <c> around each run of bold, italics and code."""
    text = ""
    for piece, style in fragments_in(source):
        for tag, is_on in (("c", style.code), ("i", style.em), ("b", style.strong)):
            piece = f"<{tag}>{piece}</{tag}>" if is_on and piece else piece
        text += piece
    return text.replace("</b><b>", "").replace("</i><i>", "")


@pytest.mark.parametrize("text", WRITTEN)
def test_names_products_globs_paths_and_math_are_shown_as_written(text):
    for frame in ("{0}", "See {0}, or ({0}).", "{0}\n{0}", "先看 {0}。"):
        assert marked(frame.format(text)) == frame.format(text)


@pytest.mark.parametrize("text", [text for text in WRITTEN if text != "src/**"])  # that one may end bold
def test_they_stay_whole_within_emphasis(text):
    assert (
        marked(f"**see {text} now** and *see {text} now*")
        == f"<b>see {text} now</b> and <i>see {text} now</i>"
    )


@given(st.lists(st.sampled_from(WRITTEN), max_size=8))
def test_they_do_not_pair_up_with_each_other(texts):
    assert marked(", ".join(texts)) == ", ".join(texts)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("**bold**, __bold__, *em*, _em_.", "<b>bold</b>, <b>bold</b>, <i>em</i>, <i>em</i>."),
        ("***both*** **_both_** _**both**_", " ".join(["<b><i>both</i></b>"] * 3)),
        (
            '__two words__ (*aside*) *"so"* *Done.*',
            '<b>two words</b> (<i>aside</i>) <i>"so"</i> <i>Done.</i>',
        ),
        ("__Name__: __File__", "<b>Name</b>: <b>File</b>"),
        ("*...and so on*", "<i>...and so on</i>"),
        ("**S**ingle un**believ**able", "<b>S</b>ingle un<b>believ</b>able"),
        (
            "**.env** **src/** **/api/users** **--force**",
            "<b>.env</b> <b>src/</b> <b>/api/users</b> <b>--force</b>",
        ),
        ("**yes**/**no** *a*/*b* well-*known*", "<b>yes</b>/<b>no</b> <i>a</i>/<i>b</i> well-<i>known</i>"),
        (
            r"**__init__.py** **C:\app\.x** **src/*.py**",
            r"<b>__init__.py</b> <b>C:\app\.x</b> <b>src/*.py</b>",
        ),
        (r"\*not\* snake\_case \_\_x\_\_ \# 1\. \\ \$5 \`a\`", r"*not* snake_case __x__ # 1. \ $5 `a`"),
        (r"\[text\](address) and \*a.b\*", "[text](address) and *a.b*"),
        (r"End.\*a\* ...\*b\*", "End.*a* ...*b*"),
        ("$5 and **more** for $10", "$5 and <b>more</b> for $10"),
        ("**$5**/**$10**, **5$** or **9$**", "<b>$5</b>/<b>$10</b>, <b>5$</b> or <b>9$</b>"),
        ("**$HOME** and **${PATH}**, $a or `b$`", "<b>$HOME</b> and <b>${PATH}</b>, $a or <c>b$</c>"),
        ("**注意：**先备份", "<b>注意：</b>先备份"),
        ("これは**「重要」**です", "これは<b>「重要」</b>です"),
        ("**스크립트(script)**는", "<b>스크립트(script)</b>는"),
        ("用**`git`**和**“引号”**的*强调。*了", "用<b><c>git</c></b>和<b>“引号”</b>的<i>强调。</i>了"),
        ("Python**很好**，**注意：**run", "Python<b>很好</b>，<b>注意：</b>run"),
        ("匹配*.py和*.js，打开__init__.py", "匹配*.py和*.js，打开__init__.py"),
    ],
)
def test_ordinary_emphasis_and_escapes_work(source, shown):
    assert marked(source) == shown


def test_a_link_keeps_a_path_or_formula_in_its_words():
    runs = fragments_in(r"[C:\a\.b $x*y*z$ __init__.py](https://example.com/a)")
    assert [(text, style.link) for text, style in runs] == [
        (r"C:\a\.b $x*y*z$ __init__.py", "https://example.com/a")
    ]
