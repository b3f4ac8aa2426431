"""Reading a study's report as text, and editing the study."""

import html
import re

from tests.studies import edit_config, read


def source(folder, name="report.html"):
    return (folder / "results" / name).read_text(encoding="utf-8")


def words(folder, start='id="answers"', end="<section"):
    """The text of a part of the page; by default, of its first screen."""
    part = source(folder).split(start, 1)[1].split(end, 1)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", part)).split())


def edit_table(path, change):
    change(read(path).set_index("participant_id")).to_csv(path, sep="\t", na_rep="n/a")


def with_comparison(config, **settings):
    edit_config(config, lambda study: study["comparisons"]["atrophy"].update(settings))
    return config
