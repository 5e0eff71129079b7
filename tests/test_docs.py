"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def _examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), flags=re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if _examples(page)], ids=lambda p: p.name)
def test_examples_run_and_print_what_they_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(_examples(page), names := {})
    printed = capsys.readouterr().out
    assert len(names["result"].labels) > names["result"].questions if "result" in names else printed
    for promised in re.findall(r"^print\(.*\)\s+# (.*)$", _examples(page), flags=re.M):
        assert promised in printed


def test_the_tutorial_runs(cli, tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text()
    exec(re.search(r"```py\n(.*?)```", text, flags=re.S)[1])
    for command in re.findall(
        r"^askless (.*)", "".join(re.findall(r"```sh(.*?)```", text, re.S)), re.M
    ):
        code, printed, notes = cli(*command.split())
        assert code == 0, notes
    assert "(3%)" in printed
    assert "all 2 audits" in printed
    assert {"labelled.csv", "labelled.xlsx", "report.html"} <= {p.name for p in tmp_path.iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_no_private_part_of_a_library_is_imported():
    imports = "\n".join(
        line
        for source in ROOT.glob("src/**/*.py")
        for line in re.findall(
            r"^\s*(?:from|import) (?:sklearn|scipy|numpy).*", source.read_text(), re.M
        )
    )
    assert "sklearn" in imports
    assert not re.findall(r".*[. ]_\w.*", imports)
