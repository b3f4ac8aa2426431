"""Rank the regions for one comparison."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from graysift.errors import counted, some
from graysift.outliers.settings import RankSettings
from graysift.stages.compared import Compared, naming_the_comparison
from graysift.stages.job import Job, Order

if TYPE_CHECKING:
    from graysift.outliers.ranking import Ranking


class Rank(Order):
    doing = "Ranked regions"
    compared: Compared
    settings: RankSettings

    def run(self, job: Job) -> None:
        from graysift.outliers import people, screening
        from graysift.outliers.ranking import choose, rank_chosen
        from graysift.stages.tsv import Matrix, write_tsv

        values = Matrix.read(job.output / "volumes/normalised.tsv").frame()
        posteriors = self.compared.assignments(job).filter(regex="^posterior_")
        with naming_the_comparison(job):
            chosen = choose(
                values,
                settings=self.settings,
                posteriors=posteriors.reindex(values.index) if len(posteriors.columns) else None,
                **self.compared.arguments(job, values.index),
            )
            del values  # A biobank's would not fit twice.
            ranking = rank_chosen(chosen, self.settings, job.threads)
            del chosen
        # On a copy, so that the values that it works out are freed with it.
        _write_outliers(job, replace(ranking), self.settings.methods)
        tables = {
            "ranking": ranking.table,
            "regions": ranking.regions,
            "effects": ranking.effects,
            "shift_functions": ranking.shift_functions,
            "outside_reference": ranking.outside_reference,
            "top_regions": ranking.top_regions(),
            "top_regions_raw": ranking.top_regions(raw=True),
            "left_out": ranking.left_out,
            "people": people.summary(ranking.deviations, ranking.groups),
            "screening": screening.screen(ranking.values, ranking.groups),
        }
        for name, table in tables.items():
            write_tsv(job.create(f"rankings/{job.name}/{name}.tsv"), table)
        matrices = {"deviations": ranking.deviations} | (
            {"adjusted": ranking.values} if ranking.adjusted else {}
        )
        for name, frame in matrices.items():
            matrix = Matrix(list(frame.index), list(frame.columns), frame.to_numpy())
            matrix.write(job.create(f"rankings/{job.name}/{name}.tsv"))

        for reason, names in ranking.regions.groupby("reason")["region"]:
            what = counted(len(names), "region")
            job.notes.append(
                f"{job.name}: {what} could not be tested ({some(list(names), 3)}): {reason}."
            )


def _write_outliers(job: Job, ranking: "Ranking", methods: list[str]) -> None:
    """outliers.tsv, and the same as bits for the figures."""
    import numpy as np
    import pandas as pd

    from graysift.outliers.sample import Sample
    from graysift.stages.sample import save_sample
    from graysift.stages.tsv import write_parts

    people, regions = ranking.values.shape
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
        values=np.ascontiguousarray(ranking.values_by_reference.to_numpy().T),
        methods=methods,
        packed_outliers=packed,
    )
    save_sample(job, sample)
