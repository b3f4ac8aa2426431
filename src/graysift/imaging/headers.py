"""What a NIfTI or MGH header says: where the voxels lie, and how they are stored."""

import math
import struct
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from graysift.errors import InputError
from graysift.imaging.causes import Note

# Room for what may follow the voxels: FreeSurfer's tags, or padding.
MGH_TAG_BYTES = 2**22
PADDING_BYTES = 2**10
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
FORMS_AGREE_MM = 1.0  # a quaternion in float32 is good to about 0.2 mm across a head


class ContentError(Exception):
    """An `ImageError`'s cause and name, raised where the path is not known."""


@dataclass(frozen=True)
class Grid:
    """Where an image's voxels are: `affine` takes voxel indices to mm."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def key(self) -> tuple[tuple[int, ...], bytes]:
        return self.shape, self.affine.tobytes()

    @cached_property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def to_mm(self, voxels: np.ndarray) -> np.ndarray:
        """3 × n voxel indices as 3 × n positions."""
        return self.affine[:3, :3] @ voxels + self.affine[:3, 3:]

    def to_voxels(self, mm: np.ndarray) -> np.ndarray:
        """3 × n positions as 3 × n fractional voxel indices."""
        inverse = np.linalg.inv(self.affine).astype(mm.dtype)
        return inverse[:3, :3] @ mm + inverse[:3, 3:]

    def distance_mm(self, other: "Grid") -> float:
        """The farthest that `other` puts any of this grid's voxels from where this grid does."""
        corners = np.indices((2, 2, 2)).reshape(3, -1) * (np.array(self.shape)[:, None] - 1)
        return float(np.linalg.norm(self.to_mm(corners) - other.to_mm(corners), axis=0).max())

    def voxel_at(self, mm: np.ndarray) -> np.ndarray:
        """The flat index (first axis fastest) of the voxel at each position; -1 outside."""
        voxels = np.rint(self.to_voxels(mm))
        inside = ((voxels >= 0) & (voxels < np.array(self.shape)[:, None])).all(axis=0)
        strides = np.array([1, self.shape[0], self.shape[0] * self.shape[1]], float)
        return np.where(inside, strides @ voxels, -1).astype(np.intp)


@dataclass(frozen=True)
class Header:
    """`flags` are doubts about the header that do not stop the reading."""

    grid: Grid
    volumes: int
    dtype: np.dtype
    offset: int
    slope: float = 1.0
    intercept: float = 0.0
    description: str = ""
    trailing_bytes: int = PADDING_BYTES
    flags: tuple[Note, ...] = ()

    @property
    def count(self) -> int:
        return math.prod(self.grid.shape) * self.volumes

    @property
    def voxel_bytes(self) -> int:
        return self.count * self.dtype.itemsize


@np.errstate(all="ignore")  # a damaged header can hold any number
def parse_header(start: bytes) -> Header:
    # MGH's version is 1, but FreeSurfer keeps an intent in the middle bytes: 257 for labels.
    if len(start) >= MGHHeader.template_dtype.itemsize and (start[0], start[3]) == (0, 1):
        return _mgh_header(start)
    for version in (Nifti1Header, Nifti2Header):
        size = version.sizeof_hdr
        if start[:4] in (size.to_bytes(4, "little"), size.to_bytes(4, "big")):
            if len(start) < size:
                raise EOFError
            return _nifti_header(version, start[:size])
    raise ContentError("the file is empty, corrupt, or not a NIfTI or MGH image", "unreadable")


_NO_ORIENTATION = (
    "the header gives no orientation, so left and right are unknown; "
    "save the image as NIfTI with an sform or qform"
)


def _nifti_header(version: type[Nifti1Header], block: bytes) -> Header:
    # The two lie side by side. To have nibabel read every header would cost a tenth of a small map.
    fields: Any = version.template_dtype.fields
    kind, first = fields["scl_slope"]
    pair = ("<" if block[0] else ">") + 2 * kind.char
    slope, intercept = struct.unpack_from(pair, block, first)
    end = first + 2 * kind.itemsize
    header = _unscaled_header(version, block[:first] + bytes(end - first) + block[end:])
    if slope == 0 or not math.isfinite(slope):
        return header
    if math.isinf(intercept):
        raise HeaderDataError
    # Some writers set only the slope, and leave the intercept NaN.
    return replace(header, slope=slope, intercept=0.0 if math.isnan(intercept) else intercept)


@lru_cache(maxsize=8)  # but for their scale factors, a cohort's headers are mostly identical
def _unscaled_header(version: type[Nifti1Header], block: bytes) -> Header:
    nifti = version(block, check=False)
    if nifti["sizeof_hdr"] != len(block):  # Its fields disagree on the order of bytes.
        raise HeaderDataError
    magic = nifti["magic"].item()
    if magic not in (nifti.single_magic, nifti.pair_magic):
        raise ContentError(_NO_ORIENTATION, "no_orientation")  # Analyze 7.5
    offset = nifti.get_data_offset()
    if magic == nifti.single_magic:
        offset = offset or nifti.single_vox_offset
        if offset < nifti.single_vox_offset:
            raise HeaderDataError
    if nifti.get_data_dtype().kind not in "iuf":
        raise InputError("the voxels are colours or complex numbers; use a map of real values")
    shape = nifti.get_data_shape()
    grid = _checked_grid(shape, _nifti_affine(nifti))
    return Header(
        grid,
        math.prod(shape[3:]),
        nifti.get_data_dtype(),
        offset,
        description=nifti["descrip"].item().decode("latin-1"),
        flags=_disagreement_of_forms(nifti, grid),
    )


def _nifti_affine(nifti: Nifti1Header) -> np.ndarray:
    """The sform, or else the qform, in mm."""
    if nifti["sform_code"] <= 0 and nifti["qform_code"] <= 0:
        raise ContentError(_NO_ORIENTATION, "no_orientation")
    # A qform's handedness is the sign of pixdim[0], where 0 stands for 1.
    handedness = nifti["pixdim"][0] = -1 if nifti["pixdim"][0] < 0 else 1
    affine = nifti.get_sform() if nifti["sform_code"] > 0 else nifti.get_qform()
    if not np.isfinite(affine).all():
        raise HeaderDataError
    if nifti["qform_code"] > 0 and np.linalg.det(affine) * handedness < 0:
        raise ContentError(
            "the qform and sform have opposite handedness, so left and right are in doubt; "
            "find out which is right and copy it over the other",
            "no_orientation",
        )
    return _in_mm(affine, nifti)


def _in_mm(affine: np.ndarray, nifti: Nifti1Header) -> np.ndarray:
    affine[:3] *= MM_PER_UNIT.get(int(nifti["xyzt_units"]) % 8, 1.0)
    return affine


def _disagreement_of_forms(nifti: Nifti1Header, grid: Grid) -> tuple[Note, ...]:
    """Whether the qform puts the voxels elsewhere, so that programs disagree on where they are."""
    qform_code, sform_code = nifti["qform_code"], nifti["sform_code"]
    # A scanner's qform (1) beside a template's sform (3 and up) is what NIfTI has two forms for.
    if min(qform_code, sform_code) <= 0 or (qform_code == 1 and sform_code >= 3):
        return ()
    try:
        by_qform = Grid(grid.shape, _in_mm(nifti.get_qform(), nifti))
    except (HeaderDataError, ValueError):  # no program can use such a qform
        return ()
    if not (mm := grid.distance_mm(by_qform)) > FORMS_AGREE_MM:
        return ()
    text = f"the qform and the sform lie up to {mm:.0f} mm apart; the sform is used"
    return (Note("forms_disagree", text),)


def _mgh_header(block: bytes) -> Header:
    # nibabel would put a default orientation in place of one marked as missing.
    if not np.frombuffer(block, MGHHeader.template_dtype, 1)["goodRASFlag"][0] > 0:
        raise ContentError(_NO_ORIENTATION, "no_orientation")
    mgh = MGHHeader(block, check=False)
    shape = tuple(int(length) for length in mgh.get_data_shape())
    return Header(
        _checked_grid(shape, mgh.get_affine().astype(float)),
        math.prod(shape[3:]),
        mgh.get_data_dtype(),
        mgh.get_data_offset(),
        trailing_bytes=MGH_TAG_BYTES,
    )


def _checked_grid(shape: tuple[int, ...], affine: np.ndarray) -> Grid:
    if len(shape) < 3:
        raise InputError("the image is not 3D; use a whole volume")
    grid = Grid(shape[:3], affine)
    if not np.isfinite(affine).all() or grid.voxel_ml == 0:
        raise ContentError(_NO_ORIENTATION, "no_orientation")
    if grid.spacing.min() < 0.02 or grid.spacing.max() > 50:
        sizes = " × ".join(f"{size:.3g}" for size in grid.spacing)
        raise InputError(f"the header gives voxels of {sizes} mm; correct its sizes or units")
    return grid
