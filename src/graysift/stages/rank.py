"""Rank the regions for one comparison."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.outliers import people, screening
from graysift.outliers.ranking import Ranking, rank_regions
from graysift.report.panels import Sample
from graysift.stages.job import Job
from graysift.stages.sample import save_sample
from graysift.stages.tsv import Matrix, read_tsv, write_parts, write_tsv


def run(job: Job) -> None:
    try:
        ranking = _rank(job)
    except InputError as error:
        raise InputError(f"Comparison `{job.name}`: {error}") from None
    _write_outliers(job, ranking)
    reference = job.settings["options"]["reference"]
    deviations = people.deviations(ranking.values, ranking.groups, reference)
    tables = {
        "ranking": ranking.table,
        "regions": ranking.regions,
        "top_regions": ranking.top_regions(),
        "top_regions_raw": ranking.top_regions(raw=True),
        "left_out": ranking.left_out,
        "people": people.summary(deviations, ranking.groups),
        "screening": screening.screen(ranking.values, ranking.groups),
    }
    for name, table in tables.items():
        write_tsv(job.create(f"rankings/{job.name}/{name}.tsv"), table)
    matrices = {"deviations": deviations} | (
        {"adjusted": ranking.values} if ranking.adjusted else {}
    )
    for name, frame in matrices.items():
        matrix = Matrix(list(frame.index), list(frame.columns), frame.to_numpy())
        matrix.write(job.create(f"rankings/{job.name}/{name}.tsv"))

    for reason, count in ranking.regions["reason"].value_counts().items():
        if reason:
            job.notes.append(f"{job.name}: {count:,} regions could not be tested: {reason}.")


def _write_outliers(job: Job, ranking: Ranking) -> None:
    """outliers.tsv, and the same as bits for the figures."""
    methods, (people, regions) = job.settings["options"]["methods"], ranking.values.shape
    packed = np.zeros((len(methods), regions, (people + 7) // 8), dtype=np.uint8)

    def noted() -> Iterator[pd.DataFrame]:
        for part in ranking.outlier_parts():
            method, region, person = (
                part[column].cat.codes.to_numpy(dtype=np.intp)
                for column in ("method", "region", "participant_id")
            )
            np.add.at(packed, (method, region, person >> 3), (128 >> (person & 7)).astype(np.uint8))
            yield part

    write_parts(job.create(f"rankings/{job.name}/outliers.tsv"), noted())
    sample = Sample(
        ids=list(ranking.values.index),
        regions=list(ranking.values.columns),
        groups=list(ranking.groups.cat.categories),
        codes=ranking.groups.cat.codes.to_numpy(),
        values=np.ascontiguousarray(ranking.values.to_numpy().T),
        methods=methods,
        packed_outliers=packed,
    )
    save_sample(job, sample)


def _rank(job: Job) -> Ranking:
    settings = job.settings
    values = Matrix.read(job.output / "volumes/normalised.tsv").frame()
    assignments = read_tsv(job.output / f"groups/{settings['grouping']}/assignments.tsv")
    assignments = assignments.set_index("participant_id").reindex(values.index)
    posteriors = assignments.filter(regex="^posterior_")

    def by_person(columns: dict[str, list[object]]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=settings["people"]).reindex(values.index)

    covariates = by_person(settings["covariates"])
    if settings["icv_covariate"]:
        covariates["icv_ml"] = Matrix.read(job.output / "qc/scans.tsv", ["icv_ml"]).frame()[
            "icv_ml"
        ]
    return rank_regions(
        values,
        assignments["group"].astype(pd.CategoricalDtype(settings["groups"])),
        covariates=covariates if len(covariates.columns) else None,
        blocks=by_person(settings["blocks"]).iloc[:, 0] if settings["blocks"] else None,
        where=by_person({"where": settings["where"]})["where"],
        posteriors=posteriors if len(posteriors.columns) else None,
        as_given=True,
        threads=job.threads,
        **settings["options"],
    )
