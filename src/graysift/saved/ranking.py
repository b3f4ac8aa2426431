"""One comparison of a results folder, with the tables and plots of a `Ranking`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.imaging.sources import AtlasSource
from graysift.outliers.methods import ALPHA
from graysift.outliers.sample import Sample
from graysift.pipeline.ledger import PRIVATE, Ledger
from graysift.report.shown_ranking import ShownRanking
from graysift.stages.job import Job
from graysift.stages.maps import Atlases
from graysift.stages.sample import load_sample, value_labels
from graysift.stages.tsv import Matrix, read_tsv


def _table(stem: str, *text: str) -> Any:
    """A property that reads one of the comparison's tables. The columns in `text` stay text."""
    return cached_property(lambda self: read_tsv(self._file(stem), text))


@dataclass(frozen=True, eq=False, repr=False)
class SavedRanking(ShownRanking):
    """`Ranking` describes the attributes. `people` and `screening` are the folder's tables."""

    _output: Path
    name: str
    _config: dict[str, Any]
    _study_folder: Path

    table = _table("ranking")
    regions = _table("regions", "verdict_group")
    outliers = _table("outliers")
    effects = _table("effects")
    shift_functions = _table("shift_functions")
    outside_reference = _table("outside_reference", "covariate")
    left_out = _table("left_out")
    people = _table("people", "most_extreme_region")
    screening = _table("screening")

    @property
    def headline(self) -> str:
        return self.regions["method"].iloc[0]

    @cached_property
    def adjusted(self) -> bool:  # type: ignore[override]
        return bool(self._adjusted_for)

    @cached_property
    def deviations(self) -> pd.DataFrame:
        return Matrix.read(self._file("deviations")).frame()

    @cached_property
    def groups(self) -> pd.Series:
        names = [self._settings["reference"], *self._settings["directions"]]
        ids = read_tsv(self._file("deviations"), usecols=["participant_id"])["participant_id"]
        groups = self.people.set_index("participant_id")["group"][ids]
        return groups.astype(pd.CategoricalDtype(names))

    @cached_property
    def values(self) -> pd.DataFrame:
        path = self._file("adjusted") if self.adjusted else self._at("volumes/normalised.tsv")
        return Matrix.read(path).frame().loc[self.groups.index, self.deviations.columns]

    @cached_property
    def values_by_reference(self) -> pd.DataFrame:
        return Matrix(self._whole.ids, self._whole.regions, self._whole.values.T).frame()

    @cached_property
    def flagged(self) -> pd.Series:
        scans = read_tsv(self._at("qc/scans.tsv")).set_index("participant_id")
        return scans["status"][self.groups.index] == "flagged"

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        return (Ledger(self._output).read(f"records/rank/{self.name}") or {}).get("notes", [])

    def top_regions(self, raw: bool = False) -> pd.DataFrame:
        """Each method's top 15, by `rank`; by `rank_raw` if `raw`, or if nothing was permuted."""
        path = self._file("top_regions_raw" if raw else "top_regions")
        return read_tsv(path, [*self._settings["methods"], "agreed"])

    @property
    def _settings(self) -> dict[str, Any]:
        return self._config["comparisons"][self.name]

    @property
    def _adjusted_for(self) -> list[str]:
        return [*self._settings["covariates"], *filter(None, [self._settings["blocks"]])]

    def _at(self, name: str) -> Path:
        if not (path := self._output / name).is_file():
            raise InputError(f"{path} is missing. Copy the whole folder, or run the study again.")
        return path

    def _file(self, stem: str) -> Path:
        return self._at(f"rankings/{self.name}/{stem}.tsv")

    @cached_property
    def _whole(self) -> Sample:
        self._at(f"{PRIVATE}/samples/{self.name}.npz")
        return load_sample(self._output, self.name)

    def _sample(self, regions: list[Any]) -> Sample:
        if not regions:
            return super()._sample(regions)
        whole = self._whole
        places = pd.Index(whole.regions).get_indexer(regions)
        values, outliers = whole.values[places], whole.packed_outliers[:, places]
        return replace(whole, regions=regions, values=values, packed_outliers=outliers)

    def _unit(self, region: Any) -> str:
        return value_labels(self._output, self._adjusted_for, self._config["icv"]["method"])[region]

    def _all_groups(self) -> list[str]:
        return list(read_tsv(self._at(f"groups/{self._settings['grouping']}/groups.tsv"))["group"])

    def _atlases(self) -> list[AtlasSource]:
        job = Job(self.name, self._study_folder, self._output, self._output)
        return Atlases(named=self._config["atlases"]).sources(job)


class FirstFormatRanking(SavedRanking):
    """From graysift 0.1, which gave no verdicts, intervals or shift functions."""

    @cached_property
    def regions(self) -> pd.DataFrame:
        regions, effects = read_tsv(self._file("regions")), self.effects
        along = effects["d"].where(effects["direction"] == "up", -effects["d"])
        leading = effects.take(np.argsort(-along.to_numpy())).drop_duplicates("region")
        return regions.assign(
            p_fwer_unflagged=np.nan,
            finding=regions["p_fwer"] <= ALPHA,
            verdict=None,
            verdict_group=regions["region"].map(leading.set_index("region")["group"]),
        )

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The differences of the means, from the values that were tested."""
        reference = self.values[self.groups == self._settings["reference"]]
        parts = []
        for group, way in self._settings["directions"].items():
            difference = self.values[self.groups == group].mean() - reference.mean()
            sides = np.where(difference < 0, "down", "up") if way == "both" else way
            d = difference / reference.std().replace(0, np.nan)
            columns = {"group": group, "direction": sides, "difference": difference, "d": d}
            parts.append(pd.DataFrame(columns).rename_axis("region").reset_index())
        table = pd.concat(parts, ignore_index=True)
        return table.assign(
            d_low=np.nan, d_high=np.nan, shift=np.nan, verdict=None, n_outliers=np.nan
        )

    @cached_property
    def shift_functions(self) -> pd.DataFrame:
        return pd.DataFrame(columns=["region", "group", "quantile", "d", "d_low", "d_high"])

    @property
    def outside_reference(self) -> pd.DataFrame:
        return pd.DataFrame(columns=["participant_id", "group", "covariate", "value", "reason"])

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        return [
            "graysift 0.1 wrote this. Run the study again for verdicts, intervals, shift "
            "functions and the test without flagged people."
        ]

    def _unit(self, region: Any) -> str:
        """That version's `ratio` divided thicknesses too."""
        if self._config["icv"]["method"] != "ratio":
            return super()._unit(region)
        unit = value_labels(self._output, [], "none")[region]
        adjusted = value_labels(self._output, self._adjusted_for, "none")[region]
        return f"{unit} / mL of ICV{adjusted.removeprefix(unit)}"
