"""The manual's worked example is true, and its links lead somewhere."""

import re

import pytest

from graysift.bundled import ROOT
from tests.studies import read, run_here

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_worked_example(tmp_path, monkeypatch):
    page = (ROOT / "docs/example.md").read_text(encoding="utf-8")
    tables, config, said, numbers = re.findall(r"```(?:python|yaml|text)\n(.*?)```", page, re.S)
    monkeypatch.chdir(tmp_path)
    exec(tables, names := {})
    (tmp_path / "study.yaml").write_text(config)
    run_here(tmp_path / "study.yaml")
    exec(numbers, names)

    summary = (tmp_path / "results/summary.txt").read_text(encoding="utf-8")
    assert all(line in summary for line in said.splitlines())
    assert set(read(tmp_path / "results/qc/scans.tsv")["status"]) == {"ok"}
    assert len(names["atrophy"].outside_reference.query("participant_id >= 'sub-120'")) == 4
    subset, whole, named = names["hippocampus"], names["thalamus"], names["named"]
    prose = " ".join(page.replace("> ", "").split())
    for words in (
        f"Of the {len(named)} people who are named, {sum(named.astype(str) >= 'sub-216')} are",
        f"{subset['share']:.0%} of patients (95% interval {100 * subset.share_low:.0f}–"
        f"{subset.share_high:.0%}) lay {subset['shift']:.1f} SD ({subset.shift_low:.1f}–"
        f"{subset.shift_high:.1f})",
        f"by {-whole.d:.1f} SD ({-whole.d_high:.1f}–{-whole.d_low:.1f};",
    ):
        assert words in prose


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
