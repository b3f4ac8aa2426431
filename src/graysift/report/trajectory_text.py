"""The methods text of a grouping by trajectories."""

from collections.abc import Iterator

import pandas as pd

from graysift.errors import counted
from graysift.report.results import GroupingResults
from graysift.report.wording import listed, number, people
from graysift.trajectories.criteria import (
    ADEQUATE_ODDS,
    ADEQUATE_POSTERIOR,
    SMALL_SHARE,
    still_falling,
)

REFERENCES = {
    "Nagin, 2005": "Nagin DS (2005). Group-Based Modeling of Development. Harvard University "
    "Press.",
    "Nagin et al., 2018": "Nagin DS, Jones BL, Passos VL, Tremblay RE (2018). Group-based "
    "multi-trajectory modeling. Statistical Methods in Medical Research 27(7), 2015–2023.",
}


def methods(grouping: GroupingResults) -> Iterator[str]:
    assert grouping.fit is not None
    model, about, models = grouping.settings["trajectory"], grouping.fit.about, grouping.fit.models
    scores = [f"“{score}”" for score in about["scores"]]
    several, chosen = len(scores) > 1, models.query("chosen").iloc[0]
    degrees = grouping.groups.filter(regex="^degree_" if several else "^degree$")
    yield from _model(grouping, scores, degrees, about["time_label"])
    yield from _left_out(grouping.left_out)
    for score, ends in zip(scores, about["limits"], strict=True):
        named = zip(("floor", "ceiling"), ends, strict=True)
        if limits := [f"a {end} of {limit:g}" for end, limit in named if limit is not None]:
            whose = f" of {score}" * several
            yield f"Scores{whose} were treated as censored at {listed(limits)}."
    if model["random_intercept"]:
        each = " in each score, independent of the others" * several
        yield f"Each person had a random intercept{each}, with one SD for all groups."
    if model["membership"]:
        yield f"Membership was modelled by a multinomial logit on {listed(model['membership'])}."
    yield (
        f"Of {counted(int(chosen['starts']), 'start')}, {int(chosen['starts_at_best']):,} reached "
        f"the best log-likelihood, {number(chosen['log_likelihood'], 7)} "
        f"(BIC {number(chosen['bic'], 7)})."
    )
    yield from _number_of_groups(models, degrees)
    if about["auto"]:
        yield from _automatic_choice(models)
    groups = [
        f"“{row.group}” (n = {row.n:,}, mean posterior {row.mean_posterior:.2f})"
        for row in grouping.groups.itertuples()
    ]
    yield (
        "Each person was assigned to their most probable group, and groups were ordered by fitted "
        f"{model['order_by']}{f' of {scores[0]}' * several}: {listed(groups)}."
    )


def _model(
    grouping: GroupingResults, scores: list[str], degrees: pd.DataFrame, time: str
) -> Iterator[str]:
    several = len(scores) > 1
    kind = (
        "multi-trajectory model (Nagin et al., 2018)"
        if several
        else "trajectory model (Nagin, 2005)"
    )
    shapes = [listed(each if each.nunique() > 1 else each[:1]) for _, each in degrees.items()]
    if len(set(shapes)) > 1:
        shapes = ["; ".join(f"{a} for {b}" for a, b in zip(shapes, scores, strict=True))]
    yield (
        f"A group-based {kind} with {counted(len(degrees), 'group')} was fitted by maximum "
        f"likelihood to the scores ({listed(scores)}) of {people(len(grouping.members))}, with "
        f"polynomials in time (“{time}”) of degree {shapes[0]}, and normal errors of one "
        f"variance{' for each score' * several}."
    )
    if several:
        yield "Scores were independent within a group, and a visit counted with those that it had."


def _left_out(left_out: pd.DataFrame) -> Iterator[str]:
    parts = []
    for reason, rows in left_out.groupby("reason"):
        unit, _, cause = str(reason).partition(" left out: ")
        count = people(len(rows)) if unit == "person" else counted(rows["visits"].sum(), "visit")
        parts.append(f"{count} ({cause})")
    if parts:
        yield f"The fit left out {listed(parts)}."


def _number_of_groups(models: pd.DataFrame, degrees: pd.DataFrame | pd.Series) -> Iterator[str]:
    fitted, degrees = models.dropna(subset="bic"), pd.DataFrame(degrees)
    if len(fitted) < 2:
        return
    best = fitted.loc[fitted["bic"].idxmin(), "groups"]
    yield f"Among models with {listed(fitted['groups'])} groups, BIC was lowest with {best}."
    if degrees.nunique().max() > 1:
        yield (
            f"The other models had degree {listed(degrees.max())} in every group, so their BICs "
            "differ from this one's by degree as well as by the number of groups."
        )


def _automatic_choice(models: pd.DataFrame) -> Iterator[str]:
    yield (
        "The number of groups was that with the lowest BIC among the models in which every group "
        f"had a share of at least {SMALL_SHARE:.0%}, a mean posterior probability above "
        f"{ADEQUATE_POSTERIOR} and odds of correct classification of at least {ADEQUATE_ODDS:g} "
        "(Nagin, 2005)."
    )
    if len(failed := models["groups"][models["bic"].isna()]):
        yield f"No model with {listed(failed)} groups could be fitted."
    if still_falling(models["bic"].tolist()):
        yield "BIC was still falling at the largest number tried."
