"""Who may swap labels.

Regression mends the mean alone. Where the spread or the shape of a region also changes with a
covariate, only people who were about equally likely to be in each group are exchangeable, so
labels are permuted within small strata of like propensity.
"""

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.outliers.adjustment import propensity
from graysift.outliers.adjustment.covariates import block_codes, is_empty, terms_of

ALWAYS_HALVED = 24
NEVER_HALVED = 5
SPREAD = 0.6
"""A set of people between those sizes is halved if the SD of their logits is above SPREAD / n^¼.
Bias grows as that SD squared times √n, while strata of m people lose 1/m of the information."""

COVARIATE_WEIGHT = 0.15
"""Logits that one SD of a covariate counts for when people are matched. It is small, so it
matters only once the propensity is matched well, where it guards against a misspecified model."""

LEAST_OVERLAP = 0.1
"""The share of a comparison's information that must be left once the covariates are known."""


def strata(
    codes: np.ndarray, covariates: pd.DataFrame | None, blocks: pd.Series | None
) -> np.ndarray:
    """Each person's stratum, numbered from 0. Labels may be permuted within a stratum.

    Strata lie within blocks, hold 2 to 23 people of like propensity, and never separate people
    with the same covariates, so they do not depend on the order of the rows.
    """
    block = block_codes(blocks, len(codes))
    if is_empty(covariates) and blocks is None:
        return block
    terms = terms_of(covariates, len(codes))
    logits = propensity.fit(codes, terms, block)
    if propensity.overlap(logits) < LEAST_OVERLAP:
        raise InputError(_untestable(codes, covariates, blocks))
    plain, whole = terms_of(covariates, len(codes), squares=False), NEVER_HALVED
    if propensity.is_small(plain, terms):
        logits, terms, whole = propensity.shrunk(codes, plain, terms, block), plain, whole - 1
    else:
        logits = propensity.refined(codes, logits, terms, block)
    # Rounded, so that the last bits of the fit cannot tell equals apart.
    places = np.round(np.hstack([_principal_axes(logits), COVARIATE_WEIGHT * terms]), 9)
    stratum = np.empty(len(codes), dtype=np.intp)
    by_block = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    neighbours = (near for people in by_block for near in _neighbourhoods(places, people, whole))
    for number, people in enumerate(neighbours):
        stratum[people] = number
    return stratum


def _untestable(
    codes: np.ndarray, covariates: pd.DataFrame | None, blocks: pd.Series | None
) -> str:
    """The refusal, which names whatever determines the group alone, or else everything."""
    n = len(codes)
    suspects = {
        f"the covariate `{name}`": (terms_of(column.to_frame(), n), block_codes(None, n))
        for name, column in (() if covariates is None else covariates.items())
    }
    if blocks is not None:
        label = "the block" if blocks.name is None else f"the block `{blocks.name}`"
        suspects[label] = (terms_of(None, n), block_codes(blocks, n))
    enough = [
        name
        for name, (terms, block) in suspects.items()
        if propensity.overlap(propensity.fit(codes, terms, block)) < LEAST_OVERLAP
    ]
    cause = " and ".join(enough) if enough else " together with ".join(suspects)
    return (
        f"The comparison cannot be tested: among these {n:,} people the group is all but "
        f"determined by {cause}, so their effects cannot be told apart. Compare people who overlap "
        "in it (`where`), or leave it out and report the result as confounded."
    )


def _principal_axes(logits: np.ndarray) -> np.ndarray:
    """The logits on their principal axes; for two groups, the log odds."""
    contrasts = logits - logits.mean(axis=1, keepdims=True)
    contrasts -= contrasts.mean(axis=0)
    axes = np.linalg.eigh(contrasts.T @ contrasts)[1][:, 1:]
    largest = axes[np.abs(np.round(axes, 6)).argmax(axis=0), np.arange(axes.shape[1])]
    return np.sqrt(2) * contrasts @ (axes * np.sign(largest))


def _neighbourhoods(places: np.ndarray, people: np.ndarray, whole: int) -> list[np.ndarray]:
    """Halve `people` along their widest axis, again and again, never between equal places.

    A set of `whole` people or fewer is left whole.
    """
    found, pending = [], [people]
    tolerated = SPREAD / len(places) ** 0.25
    while pending:
        people = pending.pop()
        spreads = np.round(places[people].std(axis=0), 9)
        loose = len(people) > whole and spreads.max() > tolerated
        halved = loose or len(people) >= ALWAYS_HALVED
        lower = _lower_half(places[people, spreads.argmax()]) if halved else None
        if lower is None:
            found.append(people)
        else:
            pending += [people[~lower], people[lower]]
    return found


def _lower_half(position: np.ndarray) -> np.ndarray | None:
    """Who lies below the cut nearest the median; None if all are alike."""
    ordered = np.sort(position)
    cuts = np.flatnonzero(np.diff(ordered) > 1e-8) + 1
    if not cuts.size:
        return None
    return position < ordered[cuts[np.abs(cuts - len(position) / 2).argmin()]]
