"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def _examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), flags=re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if _examples(page)], ids=lambda p: p.name)
def test_examples_run_and_print_what_they_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(_examples(page), names := {})
    assert len(names["result"].labels) > names["result"].questions
    printed = capsys.readouterr().out
    for promised in re.findall(r"^print\(.*\)\s+# (.*)$", _examples(page), flags=re.M):
        assert promised in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name if name else page).read_text(), re.M)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
