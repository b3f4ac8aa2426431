"""The methods text of a grouping by trajectories."""

from collections.abc import Iterator

import pandas as pd

from graysift.report.results import GroupingResults
from graysift.report.wording import counted, listed, number, people

REFERENCES = {
    "Nagin, 2005": "Nagin DS (2005). Group-Based Modeling of Development. Harvard University Press."
}


def methods(grouping: GroupingResults) -> Iterator[str]:
    assert grouping.fit is not None
    rows = list(grouping.groups.itertuples())
    model, about = grouping.settings["trajectory"], grouping.fit.about
    chosen = grouping.fit.models.query("chosen").iloc[0]
    degrees = grouping.groups["degree"]
    yield (
        f"A group-based trajectory model (Nagin, 2005) with {counted(len(rows), 'group')} was "
        f"fitted by maximum likelihood to the scores (“{about['score_label']}”) of "
        f"{people(len(grouping.members))}, with polynomials in time (“{about['time_label']}”) of "
        f"degree {listed(degrees if degrees.nunique() > 1 else degrees[:1])}, and normal errors of "
        "one variance."
    )
    yield from _left_out(grouping.left_out)
    ends = zip(("floor", "ceiling"), model["limits"], strict=True)
    if limits := [f"a {end} of {limit:g}" for end, limit in ends if limit is not None]:
        yield f"Scores were treated as censored at {listed(limits)}."
    if model["random_intercept"]:
        yield "Each person had a random intercept, with one SD for all groups."
    if model["membership"]:
        yield f"Membership was modelled by a multinomial logit on {listed(model['membership'])}."
    yield (
        f"Of {counted(int(chosen['starts']), 'start')}, {int(chosen['starts_at_best']):,} reached "
        f"the best log-likelihood, {number(chosen['log_likelihood'], 7)} "
        f"(BIC {number(chosen['bic'], 7)})."
    )
    yield from _number_of_groups(grouping.fit.models, degrees)
    groups = [f"“{r.group}” (n = {r.n:,}, mean posterior {r.mean_posterior:.2f})" for r in rows]
    yield (
        "Each person was assigned to their most probable group, and groups were ordered by fitted "
        f"{model['order_by']}: {listed(groups)}."
    )


def _left_out(left_out: pd.DataFrame) -> Iterator[str]:
    parts = []
    for reason, rows in left_out.groupby("reason"):
        unit, _, cause = str(reason).partition(" left out: ")
        count = people(len(rows)) if unit == "person" else counted(rows["visits"].sum(), "visit")
        parts.append(f"{count} ({cause})")
    if parts:
        yield f"The fit left out {listed(parts)}."


def _number_of_groups(models: pd.DataFrame, degrees: pd.Series) -> Iterator[str]:
    fitted = models.dropna(subset="bic")
    if len(fitted) < 2:
        return
    best = fitted.loc[fitted["bic"].idxmin(), "groups"]
    yield f"Among models with {listed(fitted['groups'])} groups, BIC was lowest with {best}."
    if degrees.nunique() > 1:
        yield (
            f"The other models had degree {degrees.max()} in every group, so their BICs differ "
            "from this one's by degree as well as by the number of groups."
        )
