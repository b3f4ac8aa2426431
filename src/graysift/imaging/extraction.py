"""One pass over each scan of a batch: its regional volumes, and what the checks need."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from graysift import limits
from graysift.errors import InputError, some
from graysift.imaging import inspection
from graysift.imaging.atlases import Atlas, Region, load_atlas, load_labels, load_own_atlas
from graysift.imaging.causes import Findings, Note
from graysift.imaging.measurements import SCAN, Measurements
from graysift.imaging.placement import Deformation, Deformed, Placement, place_by_affine
from graysift.imaging.reading import Grid, ImageError, Voxels
from graysift.imaging.sources import AtlasSource, MapSettings, Scan, name_problem
from graysift.imaging.template import load_template
from graysift.imaging.tissue import TissueMap, read_tissue
from graysift.progress import track

GRIDS_KEPT = 6
_UNMEASURED = np.full(1, np.nan, SCAN)


class ScanError(InputError):
    """Why one scan cannot be measured, without its paths."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(text)
        self.note = Note(cause, text)


def measure_scans(
    scans: Sequence[Scan], atlases: Sequence[AtlasSource], settings: MapSettings
) -> Measurements:
    """Measure one or more scans. A bad atlas raises; a bad scan is recorded in `problems`."""
    batch = _Batch(atlases, settings)
    return Measurements.concatenate([batch.measure(scan) for scan in track(scans, "Reading maps")])


@contextmanager
def _reading(role: str) -> Iterator[None]:
    """Name a bad file by its role, since reports are shared and paths identify people."""
    try:
        yield
    except ImageError as error:
        raise ScanError(error.name, f"{role}: {error.cause}") from None


@lru_cache(maxsize=2)
def _placed(atlas: Atlas, grid: tuple[tuple[int, ...], bytes]) -> Placement:
    """Kept for the process's next batch."""
    return place_by_affine(atlas, Grid(grid[0], np.frombuffer(grid[1]).reshape(4, 4)))


class _Geometry:
    """Where the atlases and the template lie on one grid. Each is worked out on first use."""

    def __init__(self, grid: Grid, deformation: Deformation | None = None) -> None:
        self.grid, self.deformation = grid, deformation
        self._placements: dict[Atlas, Placement] = {}

    def place(self, atlas: Atlas) -> Placement:
        if atlas not in self._placements:
            self._placements[atlas] = (
                Deformed(atlas, self.grid, self.deformation)
                if self.deformation
                else _placed(atlas, self.grid.key)
            )
        return self._placements[atlas]

    @cached_property
    def _template_voxels(self) -> tuple[np.ndarray, np.ndarray]:
        """The voxel at each point, and the points that have none."""
        voxels = self.grid.voxel_at(load_template().mm)
        return voxels, np.flatnonzero(voxels < 0)

    def sample(self, voxels: Voxels) -> np.ndarray:
        """The map at the template's points; NaN beyond the field of view."""
        if self.deformation:
            return self.deformation.sample(voxels.at())
        places, unseen = self._template_voxels
        values = voxels.at(places)
        values[unseen] = np.nan
        return values

    def native_fingerprint(self, values: np.ndarray) -> np.ndarray:
        """The map at fixed points about the middle of the field of view."""
        template = load_template()
        middle = self.grid.to_mm((np.array(self.grid.shape)[:, None] - 1) / 2)
        voxels = self.grid.voxel_at(template.mm[:, template.fingerprint_points] + middle)
        return np.where(voxels >= 0, values[voxels], 0)


@dataclass(frozen=True)
class _Layer:
    """An atlas laid over a scan."""

    atlas: Atlas
    placement: Placement
    is_own: bool

    @property
    def sizes_ml(self) -> np.ndarray:
        return np.array([region.size_ml for region in self.atlas.regions])


class _Batch:
    """What the scans of a batch share."""

    def __init__(self, sources: Sequence[AtlasSource], settings: MapSettings) -> None:
        self.settings = settings
        self.names = [source.name for source in sources]
        self.shared = {s.name: load_atlas(s) for s in sources if s.image is not None}
        self.own_labels = {s.name: load_labels(s) for s in sources if s.image is None}
        self.shared_regions = [r for atlas in self.shared.values() for r in atlas.regions]
        count = len(self.shared_regions)
        limits.refuse_past(limits.REGIONS, count, "regions", "The atlases", "Use fewer.")
        self._geometries: dict[object, _Geometry] = {}

    def measure(self, scan: Scan) -> Measurements:
        record, findings = _UNMEASURED.copy(), Findings()
        if problem := name_problem(scan.gm, self.settings):
            findings.fail("wrong_name", problem)
        try:
            regions, volumes_ml = self._measure(scan, record[0], findings)
        except ScanError as error:
            findings.problems.append(error.note)
            regions, volumes_ml = self.shared_regions, np.full(len(self.shared_regions), np.nan)
        return Measurements(
            self.settings,
            self.names,
            regions,
            [scan.participant_id],
            volumes_ml[None],
            record,
            [findings],
        )

    def _measure(
        self, scan: Scan, record: np.void, findings: Findings
    ) -> tuple[list[Region], np.ndarray]:
        with _reading("gray-matter map"):
            gm = read_tissue(scan.gm, self.settings.label)
        findings.flags += gm.header.flags
        geometry = self._geometry(scan, gm.grid)
        layers = [self._layer(name, scan, geometry) for name in self.names]
        counted = gm.counted(self.settings.threshold)
        volumes_ml = [layer.placement.sums(counted) * gm.grid.voxel_ml for layer in layers]
        has_template = self.settings.kind != "native" or geometry.deformation is not None
        sample = geometry.sample if has_template else None
        _blank_missing(volumes_ml, layers, gm, sample, findings)
        _inspect(gm, sample, self.settings, record, findings)
        if self.settings.kind == "native":
            record["fingerprint"] = _for_float16(geometry.native_fingerprint(gm.values))
        for layer in layers:
            if layer.is_own and not findings.problems:
                fills = layer.placement.sums(gm.voxels) * gm.grid.voxel_ml / layer.sizes_ml
                inspection.judge_own_atlas(gm, layer.atlas, fills, findings)
        for column, role, path in (("wm_ml", "white-matter", scan.wm), ("csf_ml", "CSF", scan.csf)):
            if path is not None:
                record[column] = _other_tissue_ml(path, f"{role} map", gm, record, findings)
        record["gm_ml"], record["voxel_ml"] = gm.total_ml, gm.grid.voxel_ml
        return [r for layer in layers for r in layer.atlas.regions], np.concatenate(volumes_ml)

    def _geometry(self, scan: Scan, grid: Grid) -> _Geometry:
        native = self.settings.kind == "native"
        if scan.deformation is not None:
            if not native:
                raise ScanError(
                    "wrong_deformation",
                    "a deformation field is for maps of kind `native`; remove it",
                )
            with _reading("deformation field"):
                return _Geometry(grid, Deformation(scan.deformation, grid))
        if native and self.shared:
            raise ScanError(
                "wrong_deformation",
                f"a native map needs a deformation field to use {some(list(self.shared))}; "
                "give its `iy_` file, or use the person's own label image",
            )
        geometry = self._geometries.pop(grid.key, None) or _Geometry(grid)
        self._geometries[grid.key] = geometry  # the most recently used comes last
        if len(self._geometries) > GRIDS_KEPT:
            del self._geometries[next(iter(self._geometries))]
        return geometry

    def _layer(self, name: str, scan: Scan, geometry: _Geometry) -> _Layer:
        if name in self.shared:
            return _Layer(self.shared[name], geometry.place(self.shared[name]), is_own=False)
        if name not in scan.atlas_images:
            raise ScanError(
                "no_other_file", f"there is no label image for the atlas `{name}`; add it"
            )
        with _reading(f"label image of `{name}`"):
            atlas = load_own_atlas(name, scan.atlas_images[name], self.own_labels[name])
        return _Layer(atlas, place_by_affine(atlas, geometry.grid), is_own=True)


Sampler = Callable[[Voxels], np.ndarray]


def _blank_missing(
    volumes_ml: list[np.ndarray],
    layers: list[_Layer],
    gm: TissueMap,
    sample: Sampler | None,
    findings: Findings,
) -> None:
    """Set to NaN the regions that the field of view or a hole of NaN cuts into."""
    holes = inspection.solid_holes(gm)
    holes_are_gaps = holes is not None and (
        not sample or inspection.covers_gray_matter(sample(Voxels(holes)))
    )
    out_of_view = in_holes = 0
    for volumes, layer in zip(volumes_ml, layers, strict=True):
        cut = layer.placement.outside > inspection.MOST_MISSING
        volumes[cut] = np.nan
        out_of_view += cut.sum()
        if holes is not None:
            holes_ml = layer.placement.sums(Voxels(holes)) * gm.grid.voxel_ml
            holed = holes_ml > inspection.MOST_MISSING * layer.sizes_ml
            volumes[holed & holes_are_gaps] = np.nan
            in_holes += holed.sum()
    if out_of_view == sum(map(len, volumes_ml)):
        findings.fail(
            "out_of_view", "every region is outside the field of view; check the map's space"
        )
    elif out_of_view:
        findings.flag("out_of_view", f"regions cut by the field of view are n/a ({out_of_view})")
    if in_holes:
        outcome = "are n/a" if holes_are_gaps else "count it as no gray matter"
        findings.flag("nan_block", f"regions with a solid block of NaN {outcome} ({in_holes})")


def _inspect(
    gm: TissueMap,
    sample: Sampler | None,
    settings: MapSettings,
    record: np.void,
    findings: Findings,
) -> None:
    """Record and judge the map's scale and, where it can be laid on the template, its position."""
    filled = gm.some_filled()
    record["binary"], record["rounding"] = inspection.is_binary(filled), gm.rounding
    if sample:
        template, values = load_template(), sample(gm.voxels)
        record["template_r"] = template.correlation(values)
        gray = template.where_gray(values)
        record["gm_level"] = gray.sum(dtype=float) / max(len(gray), 1)
        record["fingerprint"] = _for_float16(values[template.fingerprint_points])
    if problem := inspection.scale_problem(filled) or inspection.description_problem(gm):
        findings.problems.append(problem)
    elif sample:
        native = settings.kind == "native"
        inspection.judge_position(record["template_r"], record["gm_level"], native, findings)
        if not record["binary"] and not findings.problems:
            inspection.judge_empty_share(gray, findings)


def _for_float16(values: np.ndarray) -> np.ndarray:
    """0 in place of NaN, and nothing that would overflow."""
    return np.fmin(np.fmax(values, 0), 1e4)


def _other_tissue_ml(
    path: Path, role: str, gm: TissueMap, record: np.void, findings: Findings
) -> float:
    """The volume in a white-matter or CSF map."""
    with _reading(role):
        tissue = read_tissue(path)
    findings.flags += [Note(cause, f"{role}: {text}") for cause, text in tissue.header.flags]
    if problem := inspection.scale_problem(tissue.some_filled()):
        findings.fail(problem.cause, f"{role}: {problem.text}")
    elif np.isclose(tissue.total_ml, [gm.total_ml, record["wm_ml"]], rtol=1e-7).any():
        findings.fail("wrong_tissue", f"{role}: it repeats another tissue's map; check the file")
    return tissue.total_ml
