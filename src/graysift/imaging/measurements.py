"""What one pass over a batch of scans leaves behind, and its file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np

from graysift import limits
from graysift.imaging.atlases import Region
from graysift.imaging.causes import Findings, Note, joined
from graysift.imaging.norms import chunks, medians
from graysift.imaging.sources import MapSettings
from graysift.imaging.template import FINGERPRINT_POINTS

# One record a scan. A number that was not measured is NaN.
SCAN = np.dtype(
    [
        ("voxel_ml", float),  # NaN if the scan could not be measured at all
        ("gm_ml", float),  # the whole map, before any threshold
        ("wm_ml", float),
        ("csf_ml", float),
        ("template_r", float),  # correlation with the gray-matter template
        ("gm_level", float),  # the map's mean where gray matter is expected
        ("binary", float),  # 1 if the map holds only 0 and 1
        ("rounding", float),  # the step between two values of the stored type
        ("fingerprint", np.float16, FINGERPRINT_POINTS),
    ]
)


@dataclass(frozen=True, eq=False)
class Measurements:
    """One row a scan."""

    settings: MapSettings
    atlases: list[str]
    region_details: Sequence[Region]
    ids: list[str]
    volumes_ml: np.ndarray
    scans: np.ndarray  # of SCAN
    findings: list[Findings]

    @property
    def problems(self) -> list[str]:
        """What stops a run, in words; "" for a clean scan."""
        return [joined(each.problems) for each in self.findings]

    @property
    def flags(self) -> list[str]:
        return [joined(each.flags) for each in self.findings]

    @property
    def sound(self) -> np.ndarray:
        """Whether each scan, taken alone, has no problem."""
        return np.array([not each.problems for each in self.findings], bool)

    @property
    def regions(self) -> list[str]:
        return [region.full_name for region in self.region_details]

    @property
    def voxel_counts(self) -> np.ndarray:
        """The volumes in voxels of each person's own map."""
        return self.volumes_ml / self.scans["voxel_ml"][:, None]

    @property
    def tissue_ml(self) -> np.ndarray:
        """GM + WM + CSF; NaN without both of the other maps."""
        return self.scans["gm_ml"] + self.scans["wm_ml"] + self.scans["csf_ml"]

    @property
    def measured(self) -> np.ndarray:
        """Whether each scan's files could be read and summed."""
        return np.isfinite(self.scans["voxel_ml"])

    def gm_fractions(self, rows: np.ndarray) -> np.ndarray:
        """Each region's median volume in these scans, over its size."""
        columns = chunks(len(self.region_details), len(self.ids))
        usual_ml = np.concatenate([medians(self.volumes_ml[rows, part].T) for part in columns])
        return usual_ml / [region.size_ml for region in self.region_details]

    def unmeasured(self, findings: Mapping[str, Findings]) -> "Measurements":
        """A batch like this one, of people who have no scan to measure."""
        return replace(
            self,
            ids=list(findings),
            volumes_ml=np.full((len(findings), len(self.region_details)), np.nan),
            scans=np.full(len(findings), np.nan, SCAN),
            findings=list(findings.values()),
        )

    def select(self, rows: Sequence[int] | np.ndarray) -> "Measurements":
        """The scans at these positions, in this order."""
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            volumes_ml=self.volumes_ml[list(rows)],
            scans=self.scans[list(rows)],
            findings=[self.findings[row] for row in rows],
        )

    def save(self, file: Path | IO[bytes]) -> None:
        """Write an .npz file, under exactly this name."""
        if isinstance(file, Path | str):
            with Path(file).open("wb") as opened:
                return self.save(opened)
        notes = [(each.problems, each.flags) for each in self.findings]
        text = [asdict(self.settings), self.atlases, self.ids, notes]
        regions = [astuple(region) for region in self.region_details]
        np.savez(
            file,
            text=np.array(json.dumps(text, default=float).encode()),
            regions=np.array(json.dumps(regions).encode()),
            volumes_ml=self.volumes_ml,
            scans=self.scans,
        )

    @classmethod
    def load(cls, path: Path) -> "Measurements":
        with np.load(path) as saved:
            settings, atlases, ids, notes = json.loads(saved["text"].item())
            regions = _parse_regions(saved["regions"].item())
            arrays = saved["volumes_ml"], saved["scans"]
        findings = [Findings(*([Note(*note) for note in part] for part in each)) for each in notes]
        return cls(MapSettings(**settings), atlases, regions, ids, *arrays, findings)

    @classmethod
    def concatenate(cls, batches: Sequence["Measurements"]) -> "Measurements":
        """All the batches' scans, in order. A region that a batch lacks is NaN there."""
        first = batches[0]
        runs = [
            (own, np.concatenate([batch.volumes_ml for batch in alike]))
            for own, alike in groupby(batches, key=lambda batch: batch.region_details)
        ]
        regions = _all_regions(runs, first.atlases)
        column_of = {(region.atlas, region.name): i for i, region in enumerate(regions)}
        ids = [participant for batch in batches for participant in batch.ids]
        volumes_ml = np.full((len(ids), len(regions)), np.nan)
        row = 0
        for own, volumes in runs:
            columns = [column_of[region.atlas, region.name] for region in own]
            volumes_ml[row : row + len(volumes), columns] = volumes
            row += len(volumes)
        return cls(
            first.settings,
            first.atlases,
            regions,
            ids,
            volumes_ml,
            np.concatenate([batch.scans for batch in batches], dtype=SCAN),
            [each for batch in batches for each in batch.findings],
        )


@lru_cache(maxsize=1)  # so that a cohort's batches share one copy
def _parse_regions(text: bytes) -> tuple[Region, ...]:
    return tuple(
        Region(atlas, label, name, side, centre and tuple(centre), size_ml)
        for atlas, label, name, side, centre, size_ml in json.loads(text)
    )


def _all_regions(
    runs: Sequence[tuple[Sequence[Region], np.ndarray]], atlases: Sequence[str]
) -> list[Region]:
    """Every run's regions, by atlas and code. One drawn for each person gets its mean size."""
    regions: dict[tuple[str, str], Region] = {}
    own_sizes: dict[tuple[str, str], np.ndarray] = {}
    for own, volumes_ml in runs:
        people = np.isfinite(volumes_ml).sum(axis=0).tolist()
        for region, count in zip(own, people, strict=True):
            key = region.atlas, region.name
            regions.setdefault(key, region)
            if region.centre is None and count:
                own_sizes[key] = own_sizes.get(key, 0) + np.array([count * region.size_ml, count])
    limits.refuse_past(limits.REGIONS, len(regions), "regions", "The atlases", "Use fewer.")
    for key, (total_ml, count) in own_sizes.items():
        regions[key] = replace(regions[key], size_ml=float(total_ml / count))
    return sorted(regions.values(), key=lambda r: (atlases.index(r.atlas), r.label, r.side))
