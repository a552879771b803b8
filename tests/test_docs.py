"""The manual names every setting and command, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from memgov.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_each_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if page.name not in (ROOT / "README.md").read_text()] == []


def test_each_setting_and_command_is_in_the_reference():
    reference = "".join((ROOT / "docs" / name).read_text() for name in ("settings.md", "api.md", "cli.md"))
    names = re.findall(r'env\.\w+\("(\w+)"', (ROOT / "memgov/settings.py").read_text())
    names += [f"memgov {name}" for name, each in typer.main.get_command(app).commands.items() if not each.hidden]
    assert len(names) > 40
    assert [name for name in names if name not in reference] == []
