"""What the ranking leaves for the figures, so that they need not parse millions of outliers."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graysift.imaging.normalise import unit_after
from graysift.outliers.sample import Sample
from graysift.stages.job import Job
from graysift.stages.tsv import read_tsv

_LABELS = ("ids", "regions", "groups", "methods")
_ARRAYS = ("codes", "values", "packed_outliers")


def _place(comparison: str) -> str:
    return f".graysift/samples/{comparison}.npz"


def save_sample(job: Job, sample: Sample) -> None:
    labels = json.dumps({name: list(getattr(sample, name)) for name in _LABELS})
    arrays = {name: getattr(sample, name) for name in _ARRAYS}
    np.savez(job.create(_place(job.name)), labels=labels, **arrays)


def load_sample(output: Path, comparison: str) -> Sample:
    with np.load(output / _place(comparison)) as stored:
        return Sample(**json.loads(str(stored["labels"])), **{n: stored[n] for n in _ARRAYS})


def value_labels(output: Path, terms: Sequence[str], icv_method: str) -> dict[str, str]:
    """For each region, what its values are: the unit, and what they were adjusted for."""
    regions = read_tsv(output / "volumes/regions.tsv", text=["unit"])
    adjusted = f", adjusted for {', '.join(terms)}" if terms else ""
    return {
        region: unit_after(unit, icv_method) + adjusted
        for region, unit in zip(regions["region"], regions["unit"].fillna("value"), strict=True)
    }
