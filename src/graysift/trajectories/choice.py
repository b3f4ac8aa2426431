"""The number of groups: which one `groups: auto` takes, and what to tell the reader of it."""

import numpy as np

from graysift.errors import InputError, listing, some
from graysift.trajectories.criteria import SMALL_SHARE, still_falling
from graysift.trajectories.search import Estimate
from graysift.trajectories.tables import separation

CLEARLY_BETTER = 10.0  # in BIC: a Bayes factor of about 150

Estimates = dict[int, Estimate | str]
"""By number of groups, the fit or the reason why there is none."""


def choose(estimates: Estimates) -> int:
    """The lowest BIC among the models whose groups are all adequate, and none of them small."""
    objections = {groups: _objection(each) for groups, each in estimates.items()}
    usable = {groups: bic for groups, bic in _bics(estimates).items() if not objections[groups]}
    if not usable:
        lines = [f"{in_words(groups)}: {why}" for groups, why in objections.items()]
        raise InputError(
            f"`groups: auto` found no model to use.\n{listing(lines)}\n"
            "List other numbers under `compare`, or set `groups` yourself."
        )
    return min(usable, key=usable.__getitem__)


def auto_notes(estimates: Estimates, chosen: int, intercept: bool) -> list[str]:
    bic, most = _bics(estimates), max(estimates)
    notes = [
        f"`groups: auto` tried {some(list(estimates), 20)} and chose {in_words(chosen)}, which has "
        f"the lowest BIC ({bic[chosen]:,.1f}) of the models whose groups are all well separated "
        f"and hold {SMALL_SHARE:.0%} of people or more."
    ]
    notes += [
        f"BIC is lower by {bic[chosen] - bic[groups]:,.1f} with {in_words(groups)}, but "
        f"{_objection(estimates[groups])}."
        for groups in bic
        if bic[groups] < bic[chosen]
    ]
    if still_falling([bic.get(groups, np.nan) for groups in sorted(estimates)]):
        advice = ", and list higher numbers under `compare`" if chosen == most else ""

        notes.append(
            f"BIC is still falling at {in_words(most)}, the most that were tried, so the data do "
            "not settle the number. People may differ by degree and not in kind: "
            f"{'look at the plot of people' if intercept else 'try `random_intercept`'}{advice}."
        )
    return notes


def comparison_notes(estimates: Estimates, chosen: int) -> list[str]:
    """For a number of groups that the user chose."""
    bic = _bics(estimates)
    best = min(bic, key=bic.__getitem__)
    if bic[chosen] - bic[best] <= CLEARLY_BETTER:
        return []
    return [
        f"The model with {in_words(best)} is clearly better than the one with {chosen}: its BIC "
        f"is lower by {bic[chosen] - bic[best]:,.1f}."
    ]


def in_words(groups: int) -> str:
    return "1 group" if groups == 1 else f"{groups} groups"


def _bics(estimates: Estimates) -> dict[int, float]:
    return {groups: each.bic for groups, each in estimates.items() if isinstance(each, Estimate)}


def _objection(estimate: Estimate | str) -> str:
    """Why `auto` may not take the model; empty if it may."""
    if isinstance(estimate, str):
        return estimate
    sizes = separation(estimate)
    smallest = sizes["share"].min()
    shown = min(smallest, SMALL_SHARE - 0.001)  # not rounded up to the threshold
    faults = {
        f"the smallest holds {shown:.1%} of people": smallest < SMALL_SHARE,
        "not all of them are well separated": not sizes["adequate"].all(),
    }
    return " and ".join(fault for fault, holds in faults.items() if holds)
