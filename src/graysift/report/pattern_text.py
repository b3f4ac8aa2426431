"""A comparison's patterns, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from graysift.errors import counted
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.cautions import cautions
from graysift.report.lines import WAYS, Line
from graysift.report.region_names import readable, readable_names
from graysift.report.results import ComparisonResults, Part
from graysift.report.wording import listed, number, percent, sds

REFERENCES = {
    "Holm, 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6:65–70.",
}

ONE_PLACE = 0.75
"""Of the squared shifts of a pattern's regions."""

Row = Mapping[Any, Any]
"""A row of patterns.tsv."""


def significant(part: Part) -> list[Row]:
    return [row for row in part.tables["patterns"].to_dict("records") if row["p_fwer"] <= ALPHA]


def rows_of(part: Part, table: str, pattern: Row) -> pd.DataFrame:
    return part.tables[table][part.tables[table]["pattern"] == pattern["pattern"]]


def likely_regions(part: Part, pattern: Row) -> pd.DataFrame:
    regions = rows_of(part, "regions", pattern)
    return regions[regions["chance"] > 0.5]


def likely_people(part: Part, pattern: Row) -> pd.DataFrame:
    people = rows_of(part, "people", pattern)
    return people[people["probability"] > 0.5]


def is_news(comparison: ComparisonResults, part: Part, pattern: Row) -> bool:
    """Whether it says more than the regions' own findings do."""
    signal = likely_regions(part, pattern).set_index("region")["shift"] ** 2
    repeats = any(
        signal.filter(place).sum() > ONE_PLACE * signal.sum() for place in comparison.places
    )
    if pattern["verdict"] != "subset":
        # A difference of means gathers any regions that differ, whether or not in the same people.
        repeats |= 0 < len(signal) == signal.index.isin(comparison.findings.index).sum()
    return not repeats or any(cautions(pattern))


def lines(comparison: ComparisonResults, part: Part) -> list[Line]:
    found = [row for row in significant(part) if row["finding"]]
    saved = part.tables["replication"].to_dict("records") if "replication" in part.tables else []
    return [
        *(_saved_line(row) for row in saved if row["finding"]),
        *(line(comparison, part, row) for row in found if is_news(comparison, part, row)),
    ]


def saved_place(saved: Row) -> str:
    """Where a row of replication.tsv lies."""
    others = saved["n_regions"] - 1
    return readable(saved["region"]) + (f" and {others:,} more" if others else "")


def _saved_line(saved: Row) -> Line:
    group = f"“{saved['group']}”"
    where = {
        "subset": f"a subset of {group}, about {percent(saved['share'])} of them",
        "whole group": f"the whole group {group}",
    }.get(saved["verdict"], group)
    return Line(
        subject=f"The other study's pattern {saved['pattern']}: {saved_place(saved)}",
        statement=f"found again, in {where}",
        p_fwer=saved["p_fwer"],
        p_fwer_unflagged=saved["p_fwer_unflagged"],
    )


def line(comparison: ComparisonResults, part: Part, pattern: Row) -> Line:
    likely = likely_regions(part, pattern)
    names = readable_names(likely["region"][likely["shift"] > 0]).values()
    where = listed(names, 2) or "no region in particular"
    doubts = listed(cautions(pattern))
    return Line(
        subject=f"Pattern {pattern['pattern']}: {where}",
        statement=_statement(comparison, part, pattern) + (f". It {doubts}" if doubts else ""),
        p_fwer=pattern["p_fwer"],
        p_fwer_unflagged=pattern["p_fwer_unflagged"] if comparison.flagged else float("nan"),
    )


def _statement(comparison: ComparisonResults, part: Part, pattern: Row) -> str:
    group, way = f"“{pattern['group']}”", WAYS[pattern["direction"]]
    size = f"by about {sds(pattern['shift'])} SD"
    who = f"{pattern['n_people']:,} of {comparison.sizes[pattern['group']]:,} people"
    who = who if pattern["n_people"] else f"about {percent(pattern['share'])} of them"
    words = {
        "subset": f"{way} in a subset of {group}: {who}, {size}",
        "whole group": f"{way} on average in the whole group {group}, {size}",
        "wider spread": f"a wider spread in {group}",
    }.get(pattern["verdict"], f"{way} in {group}, unclear whether in a subset or the whole group")
    if opposite := (likely_regions(part, pattern)["shift"] < 0).sum():
        words += f"; the other way in {counted(opposite, 'more region')}"
    people = likely_people(part, pattern)
    others = [f"“{each}”" for each in people["group"].unique() if each != pattern["group"]]
    return f"{words}; also in {listed(others)}" if others else words


def trait_cell(trait: Row, side: str) -> str:
    """A median, or the share in one category, which an anonymous report may not name."""
    if trait["measure"] == "median":
        return number(trait[side])
    if trait["trait"] == "flagged":
        return percent(trait[side])
    level = "in one category" if pd.isna(trait["level"]) else f"are “{trait['level']}”"
    return f"{percent(trait[side])} {level}"


def methods(comparison: ComparisonResults, part: Part) -> Iterator[str]:
    if part.tables["patterns"].empty:
        yield "No search for patterns across regions was possible."
    else:
        yield from _search(comparison, part)
    if "replication" in part.tables:
        yield (
            f"People were also scored on {counted(len(part.tables['replication']), 'pattern')} "
            "from another study, with regions standardised on this study's reference group, and "
            "those scores were tested with the mixture statistic as regions were."
        )


def _search(comparison: ComparisonResults, part: Part) -> Iterator[str]:
    yield (
        "We also searched for subsets who share a pattern across regions. Candidate sets of "
        "regions (single regions, branches of a clustering tree, and sets learnt from high "
        "scorers) were formed without the group labels, and people were scored on each, both "
        "plainly and given their other regions under a factor model of the covariance."
    )
    yield (
        "The statistic was the Bayes factor that a share of a group is shifted, averaged over "
        f"candidates and effect sizes, and was judged against "
        f"{counted(comparison.settings['permutations'], 'permutation')}. After each significant "
        "pattern the test was repeated given that pattern's score, until it was not significant, "
        "which holds the family-wise rate over patterns but not jointly with the region-wise tests."
    )
    if not significant(part):
        return
    yield (
        "Each pattern's regions and people were then estimated with the labels, so its sizes are "
        "optimistic."
        + (
            " It counted only if a search without the flagged people found it too."
            * bool(comparison.flagged)
        )
    )
    if part.tables["traits"]["p"].notna().any():
        words = {"flagged": "the share whom the checks flagged"}
        traits = part.tables["traits"]["trait"].unique()
        yield (
            "Its people were compared with the rest of their group, by Mann-Whitney and Fisher "
            f"tests, on {listed(words.get(name, f'“{name}”') for name in traits)}, with p-values "
            "corrected over all patterns and columns (Holm, 1979)."
        )
    if len(part.tables["blocks"]):
        yield (
            "The search was repeated with each of up to five folds of "
            f"{comparison.settings['blocks']} left out, to see whether a pattern was owed to "
            "one fold. This is not an independent replication."
        )
