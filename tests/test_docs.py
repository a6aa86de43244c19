import re
from importlib.util import find_spec

import pytest

from faceward.cli import make_parser
from tools.testbed.data import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]  # which names what is gone
SOURCES = [ROOT / name for name in ("service", "storage", "benchmarks", "protos", "tests", "tools")]
FILES = [file for folder in SOURCES for file in folder.rglob("*") if file.suffix != ".pyc"]
PARSER = make_parser()


def anchors(page):
    text = page.read_text()
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return slugs + re.findall(r'<a name="(.*?)"', text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def code_of(page):
    """Each line of its code blocks and each span of inline code."""
    parts = page.read_text().replace("\\\n", "").split("```")
    inline = [span for text in parts[::2] for span in re.findall(r"`([^`]+)`", text)]
    return inline + [line for block in parts[1::2] for line in block.splitlines()]


def subcommands(parser):
    choices = (action.choices for action in parser._actions)
    return next((each for each in choices if isinstance(each, dict)), {})


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_command_and_its_flags_exist(page):
    for code in code_of(page):
        for command in re.findall(r"(?:^|=\S+ |\$\()faceward ([a-z][^#|)&>]*)", code):
            words, parser = command.split(), PARSER
            while words and (known := subcommands(parser)):
                assert words[0] in known, code
                parser = known[words.pop(0)]
            flags = {word for word in words if word.startswith("--")}
            assert flags <= set(parser._option_string_actions), code


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_source_file_and_script_exists(page):
    for code in code_of(page):
        for module in re.findall(r"python -m ((?:benchmarks|tools|faceward)[\w.]*)", code):
            assert find_spec(module), code
        if re.fullmatch(r"[\w/]+\.(py|js|proto)", code):
            assert any(file.match(code) for file in FILES), code


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Documentation")[2]
    assert set(re.findall(r"docs/([\w-]+\.md)", table)) == {p.name for p in ROOT.glob("docs/*.md")}
