import re
from pathlib import Path

import pytest

from tuppence.settings.config_file import ConfigFile

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_toml_example_is_a_valid_settings_file(tmp_path):
    examples = [it for page in PAGES for it in re.findall("```toml\n(.*?)```", page.read_text("utf-8"), re.S)]
    assert examples
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        ConfigFile(tmp_path / "config.toml").load()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
