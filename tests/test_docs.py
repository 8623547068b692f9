"""The manual: its links lead somewhere, its commands parse, and the blocks marked `tested` run."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import rlsearch
import rlsearch_analysis
from rlsearch.cli import app
from rlsearch.spec import searchfile
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)( tested)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def commands(block):
    """The arguments of each `platform` command, and the file that its output goes to."""
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|&& |\.venv/bin/)platform (.*)", line):
            words = shlex.split(found[1], comments=True)
            end = next((i for i, word in enumerate(words) if word in (">", "|", "&", "&&")), len(words))
            yield words[:end], words[end + 1] if words[end : end + 1] == [">"] else None


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each(PAGES)
def test_commands_and_their_flags_exist(page):
    for language, _, block in FENCED.findall(page.read_text()):
        for words, _ in commands(block if language == "sh" else ""):
            command = typer.main.get_command(app)
            while hasattr(command, "commands") and not words[0].startswith("-"):
                command = command.commands[words.pop(0)]
            flags = {"--help", *(flag for param in command.params for flag in (*param.opts, *param.secondary_opts))}
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags


@each([page for page in PAGES if " tested\n" in page.read_text()])
def test_quick_blocks_run_in_order(page, tmp_path, monkeypatch, request, ray_cluster):
    if page.stem != "README":
        request.getfixturevalue("without_ray")
    monkeypatch.chdir(tmp_path)
    Path("searchspaces").symlink_to(ROOT / "searchspaces")
    names = {}
    for number, (language, tested, block) in enumerate(FENCED.findall(page.read_text())):
        if tested and language == "python":
            exec(block, names)
        elif tested and language == "yaml":
            # One that names its file is for the commands that follow, which get shorter runs here.
            named = re.match(r"# (\S+\.yaml)\n", block)
            file = named[1] if named else f"{number}.yaml"
            Path(file).write_text(re.sub(r"(?m)^steps: \d+", "steps: 400", block) if named else block)
            rlsearch.search(file, dry_run=True)  # It raises on bad input.
        elif tested:
            for words, file in commands(block):
                result = CliRunner().invoke(app, words, catch_exceptions=False)
                assert result.exit_code == 0, (words, result.output)
                if file:
                    Path(file).write_text(result.stdout)


def test_the_interface_page_names_all_that_is_public():
    text = (ROOT / "docs" / "interface.md").read_text()
    named = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", text))))
    public = {
        *rlsearch.__all__,
        *rlsearch_analysis.__all__,
        *typer.main.get_command(app).commands,
        *searchfile.shipped(),
    }
    assert public <= named
    assert all(getattr(rlsearch, name) for name in rlsearch.__all__)


def test_the_readme_lists_every_page():
    text = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if page.parent.name == "docs" and f"docs/{page.name}" not in text] == []
