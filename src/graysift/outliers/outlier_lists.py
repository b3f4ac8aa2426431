"""Who each method's outliers are. A biobank has tens of millions, so they come in parts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from graysift.outliers.catalogue import METHODS
from graysift.outliers.comparison import Comparison
from graysift.outliers.effects.tables import Effects
from graysift.outliers.inference.evidence import Evidence
from graysift.outliers.statistics import CELLS_AT_ONCE, slices


def outlier_tables(
    comparison: Comparison, evidence: Evidence, effects: Effects
) -> Iterator[pd.DataFrame]:
    """A row for each region, method and outlier, a few regions at a time.

    The categories of `region`, `method` and `participant_id` are the comparison's own, in order.
    """
    values, index = comparison.values.to_numpy(), comparison.values.index
    for chunk in slices(values.shape[1], CELLS_AT_ONCE // max(1, len(values))):
        sets = [
            (region, method, people, chances)
            for region in range(chunk.start, chunk.stop)
            for method, people, chances in _outliers(
                values, comparison.codes, evidence, effects, region
            )
        ]
        of_set = list(zip(*sets, strict=True))
        sizes = [len(people) for people in of_set[2]]
        regions, methods = (np.repeat(each, sizes) for each in of_set[:2])
        people, chances = (np.concatenate(each) for each in of_set[2:])
        yield pd.DataFrame(
            {
                "region": _categorical(regions, comparison.values.columns),
                "method": _categorical(methods, pd.Index(evidence.settings.methods)),
                "participant_id": _categorical(people, index),
                "group": _categorical(comparison.codes[people], pd.Index(comparison.names)),
                "value": values[people, regions],
                "probability": chances,
            },
            copy=False,
        )


def _categorical(codes: np.ndarray, labels: pd.Index) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(labels.to_numpy()), validate=False)


def _outliers(
    values: np.ndarray, codes: np.ndarray, evidence: Evidence, effects: Effects, region: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each method's outliers in one region, the most extreme first, and their probabilities."""
    column = values[:, region]
    ascending = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
    in_groups = [ascending[codes[ascending] == g] for g in range(1, evidence.counts.shape[1])]
    for method, counts in enumerate(evidence.counts[:, 1:, region].tolist()):
        if METHODS[evidence.settings.methods[method]].by_verdict:
            people, chances = effects.named[region]
            surest_first = np.argsort(-chances, kind="stable")
            yield method, people[surest_first], chances[surest_first]
            continue
        for group, count in zip(in_groups, counts, strict=True):
            people = group[: -count - 1 : -1] if count > 0 else group[:-count]
            yield method, people, np.full(len(people), np.nan, dtype=np.float32)
