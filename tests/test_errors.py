from types import SimpleNamespace

from graysift.stages.cohort import review_notes


def test_one_person_is_not_people():
    findings = [SimpleNamespace(status=status) for status in ("failed", "flagged", "failed", "ok")]
    assert review_notes(SimpleNamespace(findings=findings)) == [
        "2 people are left out for failing a check: see qc/scans.tsv.",
        "1 person is flagged and kept: see qc/scans.tsv.",
    ]
