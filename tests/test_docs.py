"""Each page's `python` blocks and `console` commands run, in order, against an empty database."""

import os
import re
import shutil
import subprocess

import pytest
from samples import FIXTURES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = re.compile(r"^```(python|console)\n(.*?)^```", re.M | re.S)
# The tutorial's blocks are pasted whole into a shell. A comment before one says how it ends.
TUTORIAL_STEP = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```sh\n(.*?)^```", re.M | re.S)
EXIT_STATUSES = {"": {0}, "exits 1": {1}, "may exit 1": {0, 1}}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLES.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, uri, tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    names = {}
    for language, code in EXAMPLES.findall(page.read_text()):
        if language == "python" and "# not run:" not in code:
            exec(compile(code, page.name, "exec"), names)
        for command in re.findall(r"^\$ (.*)", code, re.M) if language == "console" else ():
            ran = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert ran.returncode == ("# exits 1" in command), f"{command}\n{ran.stderr}"


def test_the_tutorial_leads_to_a_failed_gate_and_then_to_a_passed_one(uri, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    steps = TUTORIAL_STEP.findall((ROOT / "docs/tutorial.md").read_text())
    assert [mark for mark, code in steps if "evaluation gate" in code] == ["exits 1", ""]
    for mark, code in steps:
        if mark != "not run":
            ran = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert ran.returncode in EXIT_STATUSES[mark], f"{code}\n{ran.stdout}\n{ran.stderr}"
            assert "Traceback" not in ran.stderr


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_every_anchor_to_a_heading():
    links = [
        (page, page.parent / file if file else page, anchor)
        for page in (*PAGES, ROOT / "CHANGELOG.md")
        for file, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", prose(page))
    ]
    assert any(anchor for _, _, anchor in links)
    assert [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_lists_every_page_of_the_manual():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"| [{page.name}]" not in readme] == []
