"""What a comparison found, in the words of the first screen, summary.txt and the methods text."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from graysift.errors import counted
from graysift.outliers.methods import ALPHA
from graysift.report.cautions import Caution, cautions
from graysift.report.further import further_lines
from graysift.report.lines import (
    WAYS,
    Effect,
    Line,
    clearly_differs,
    effect_words,
    verdict,
)
from graysift.report.results import ComparisonResults, Results
from graysift.report.wording import listed, p_value

HEADLINES = 5
"""Places on the first screen and in the terminal, before the rest are folded away."""
OPEN_CARDS, MOST_CARDS = 6, 200
_KINDS = {
    "subset": "a subset lies apart",
    "whole group": "the whole group moved",
    "wider spread": "the spread is wider",
    "reference": "the subset is the reference group's",
    "unclear": "it is unclear who moved",
}


@dataclass(frozen=True)
class Story:
    claim: str
    detail: str
    lines: dict[str, list[Line]] = field(default_factory=dict)
    """The findings by kind: "region", "pattern" and so on. A kind with none is absent."""
    aside: str = ""
    """What survives correction, and is no finding all the same."""


def contrast(comparison: ComparisonResults) -> str:
    """What a comparison looks for, with the size of each group."""
    sizes, reference = comparison.sizes, comparison.settings["reference"]
    named = {group: f"“{group}” (n\N{NBSP}=\N{NBSP}{size:,})" for group, size in sizes.items()}
    by_way: dict[str, list[str]] = {}
    for group, way in comparison.settings["directions"].items():
        by_way.setdefault(way, []).append(named[group])
    sought = [f"{WAYS[way]} values in {listed(groups)}" for way, groups in by_way.items()]
    return f"{listed(sought)} than in {named[reference]}"


@lru_cache(maxsize=4)  # The page, the summary and the methods all tell it.
def story(comparison: ComparisonResults) -> Story:
    tested, further = comparison.tested, further_lines(comparison)
    if tested.empty:
        reason = comparison.regions["reason"].mode().iloc[0]
        return Story("No region could be tested.", f"The reason: {reason}.", further)
    if not comparison.permuted:
        detail = (
            "With no permutations the regions are in the order of the raw statistic, which also "
            "rewards skew. That order is no evidence of a difference."
        )
        return Story("Nothing was tested for significance.", detail)
    others = listed(counted(len(lines), kind) for kind, lines in further.items())
    aside, count = _needing_flagged(comparison), len(comparison.findings)
    if not count:
        claim = f"{others}, but no single region." if further else "No finding."
        return Story(claim, _why_none(comparison), further, aside)
    claim = (
        f"{count:,} of {counted(len(tested), 'region')} {'differs' if count == 1 else 'differ'}."
    )
    detail = _tally(comparison) + (f" Also found: {others}." if further else "")
    places = [_line(comparison, regions) for regions in places_in_order(comparison)]
    return Story(claim, detail, {"region": places} | further, aside)


def places_in_order(comparison: ComparisonResults) -> list[list[str]]:
    """Subsets first, and otherwise as they rank."""
    return sorted(comparison.places, key=lambda place: _kind(comparison, place) != "subset")


def summary(results: Results, comparison: ComparisonResults, most: int = HEADLINES) -> list[str]:
    """A comparison's findings as a few plain lines: the claim, and then one line a finding."""
    told, notes = story(comparison), cautions(results, comparison)
    lines = [f"{told.claim} {told.detail}"]
    for found in told.lines.values():
        lines += [_sentences(each, notes) for each in found[:most]]
        lines += [f"And {len(found) - most:,} more."] if len(found) > most else []
    return [*lines, told.aside] if told.aside else lines


def summary_text(results: Results) -> str:
    """summary.txt. It is empty for a study that compares no groups."""
    blocks = [
        "\n  ".join([f"{name}: {contrast(comparison)}", *summary(results, comparison)]) + "\n"
        for name, comparison in results.comparisons.items()
    ]
    return "\n".join(blocks).replace("\N{NBSP}", " ")


def carriers(comparison: ComparisonResults, region: str) -> list[Effect]:
    """The effect of the group with the most evidence, and then of any other that differs too."""
    first = leading_effect(comparison, region)
    others = (each for each in comparison.effects_in[region] if each is not first)
    return [first, *(each for each in others if clearly_differs(each))]


def leading_effect(comparison: ComparisonResults, region: str) -> Effect:
    """That of the group which the region's own verdict is about."""
    group = comparison.regions.at[region, "verdict_group"]
    return max(comparison.effects_in[region], key=lambda each: each["group"] == group)


def statement(comparison: ComparisonResults, region: str) -> str:
    """The direction, the group, the verdict and the size. Only a subset's people are counted."""
    sizes, reference = comparison.observed[region], comparison.settings["reference"]
    effects = carriers(comparison, region)
    return "; and ".join(effect_words(each, sizes[each["group"]], reference) for each in effects)


def _line(comparison: ComparisonResults, regions: list[str]) -> Line:
    best, first = comparison.regions.loc[regions[0]], comparison.names[regions[0]]
    kind, *kinds = (_kind(comparison, [region]) for region in regions)
    remarks = tuple("" if each == kind else f", where {_KINDS[each]}" for each in kinds)
    others = [comparison.names[r] + remark for r, remark in zip(regions[1:], remarks, strict=True)]
    return Line(
        subject=f"{first} (also as {'; '.join(others)})" if others else first,
        statement=statement(comparison, regions[0]),
        p_fwer=float(best["p_fwer"]),
        p_fwer_unflagged=float(best["p_fwer_unflagged"]) if comparison.flagged else math.nan,
        regions=tuple(regions),
        remarks=remarks,
    )


def _sentences(line: Line, notes: dict[str, list[Caution]]) -> str:
    words = f"{line.subject}: {line.statement}; family-wise p = {p_value(line.p_fwer)}"
    if pd.notna(line.p_fwer_unflagged):
        words += f" ({p_value(line.p_fwer_unflagged)} without flagged people)"
    own = notes.get(line.regions[0], []) if line.regions else []
    return " ".join([f"{words}.", *(f"Caution ({note.label}): {note.text}" for note in own)])


def _kind(comparison: ComparisonResults, place: list[str]) -> str:
    effect = leading_effect(comparison, place[0])
    return "reference" if effect["subset_in_reference"] else verdict(effect)


def _tally(comparison: ComparisonResults) -> str:
    places = comparison.places
    counts = Counter(_kind(comparison, place) for place in places)
    if len(counts) > 1:
        text = "; ".join(f"in {counts[k]:,}, {words}" for k, words in _KINDS.items() if counts[k])
    else:
        text = ("in each, " if len(places) > 1 else "there, ") + _KINDS[next(iter(counts))]
    merged = len(places) < len(comparison.findings)
    return f"They lie in {counted(len(places), 'place')}. " * merged + f"{text.capitalize()}."


def _why_none(comparison: ComparisonResults) -> str:
    if len(comparison.needing_flagged):
        return "No region survives correction once the flagged people are left out."
    return " ".join(_weak_evidence(comparison))


def _weak_evidence(comparison: ComparisonResults) -> Iterator[str]:
    tested = comparison.tested
    yield (
        f"No region survives correction: the smallest family-wise p among "
        f"{counted(len(tested), 'region')} is {p_value(tested['p_fwer'].min())}."
    )
    if 1 / (1 + comparison.settings["permutations"]) > ALPHA:
        yield f"So few permutations cannot give p ≤ {ALPHA}: run more."
    if by_q := int((tested["q"] <= ALPHA).sum()):
        yield f"A laxer rule, a false discovery rate of 5%, passes {by_q:,}."


def _needing_flagged(comparison: ComparisonResults) -> str:
    regions = comparison.needing_flagged.index
    if regions.empty:
        return ""
    verb = "survives" if len(regions) == 1 else "survive"
    return (
        f"Not counted: {counted(len(regions), 'region')} that {verb} only with the flagged people "
        f"({'; '.join(comparison.names[each] for each in regions[:3])}"
        f"{'; …' if len(regions) > 3 else ''})."
    )
