"""Read NIfTI and MGH images in their stored type, trusting neither header nor stream.

nibabel interprets the headers. The voxels are read here, because libdeflate inflates them several
times faster than zlib, and because a file must not be allowed to outgrow its header.
"""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import deflate
import numpy as np
from nibabel.freesurfer.mghformat import MGHError
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError

from graysift import limits
from graysift.errors import InputError
from graysift.imaging.headers import ContentError, Grid, Header, parse_header
from graysift.imaging.sources import files_of

__all__ = ["Grid", "Header", "Image", "ImageError", "Voxels", "read_header", "read_image"]

MOST_BYTES = 8 * limits.VOXELS
MOST_HEADER_BYTES = 2**26  # with its extensions


class ImageError(InputError):
    """An image that cannot be used. `cause` holds no path, and `name` is its key in `CAUSES`."""

    def __init__(self, path: Path, cause: str, name: str = "unusable_image") -> None:
        super().__init__(path, cause, name)
        self.path, self.cause, self.name = path, cause, name

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}."


class Voxels(NamedTuple):
    """A flat map whose values are `stored` × `slope` + `intercept`."""

    stored: np.ndarray
    slope: float = 1.0
    intercept: float = 0.0

    def at(self, where: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Values as float32. They may share memory with `stored`."""
        with np.errstate(over="ignore", invalid="ignore"):
            if (self.slope, self.intercept) == (1, 0):
                return self.stored[where].astype(np.float32, copy=False)
            values = self.stored[where].astype(np.float32)
            values *= self.slope
            if self.intercept:
                values += self.intercept
        return values


@dataclass(frozen=True)
class Image:
    """`stored` is volumes × voxels, with the grid's first axis running fastest."""

    header: Header
    stored: np.ndarray

    @property
    def grid(self) -> Grid:
        return self.header.grid

    def voxels(self, volume: int = 0) -> Voxels:
        return Voxels(self.stored[volume], self.header.slope, self.header.intercept)

    def values(self, volume: int = 0) -> np.ndarray:
        """One volume, flat and scaled, as float32. It may share memory with `stored`."""
        return self.voxels(volume).at()


def read_header(path: Path, volumes: int | None = 1) -> Header:
    """The header of an image that has this many 3D `volumes`; None takes any number."""
    with _read_errors(path), _open(files_of(path)[0]) as file:
        header = parse_header(file.read(Nifti2Header.sizeof_hdr))
        _check_size(header, volumes)
    return header


def read_image(path: Path, volumes: int | None = 1) -> Image:
    """Read an image; `volumes` is as for `read_header`."""
    header, data_file = read_header(path, volumes), files_of(path)[-1]
    with _read_errors(path):
        # A file overwritten in place can end in what is left of a larger image. Published atlases
        # have been compressed in that state.
        may_have_leftovers = volumes is None or not _is_compressed(data_file)
        spare = max(header.trailing_bytes, may_have_leftovers * (header.voxel_bytes - 1))
        content = _read_content(data_file, header.offset + header.voxel_bytes, spare)
    stored = np.frombuffer(content, header.dtype, header.count, header.offset)
    return Image(header, stored.reshape(header.volumes, -1))


@contextmanager
def _read_errors(path: Path) -> Iterator[None]:
    """Word whatever goes wrong while reading as an `ImageError`."""
    try:
        yield
    except ContentError as error:
        raise ImageError(path, *error.args) from None
    except InputError as error:
        raise ImageError(path, str(error)) from None
    except FileNotFoundError:
        what = "a file of the .hdr/.img pair" if len(files_of(path)) == 2 else "the file"
        raise ImageError(path, f"{what} is missing", "unreadable") from None
    except EOFError:
        raise ImageError(
            path, "the file is truncated; copy or write it again", "unreadable"
        ) from None
    except (gzip.BadGzipFile, zlib.error, deflate.DeflateError):
        raise ImageError(
            path, "the file is corrupt; copy or write it again", "unreadable"
        ) from None
    except (HeaderDataError, MGHError, KeyError, ValueError, OverflowError):
        raise ImageError(
            path, "the header is corrupt; copy or write the file again", "unreadable"
        ) from None
    except OSError as error:
        raise ImageError(
            path, f"the file cannot be read ({error.strerror})", "unreadable"
        ) from None


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".mgz")


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if _is_compressed(path) else path.open("rb")


def _read_content(path: Path, size: int, spare: int) -> bytearray:
    """The file's bytes, inflated: `size` of them, and at most `spare` more."""
    if _is_compressed(path) and path.stat().st_size < 2 * size:
        packed = path.read_bytes()
        # libdeflate reads a single gzip member. The file's last word is its last member's size.
        if int.from_bytes(packed[-4:], "little") == size:
            content = deflate.gzip_decompress(packed, size)
            if len(content) == size:
                return content
    content = bytearray()
    with _open(path) as file:
        while piece := file.read(2**20):
            content += piece
            if len(content) > size + spare:
                raise ContentError(
                    "the file is corrupt: it holds more data than its header declares; "
                    "copy or write it again",
                    "unreadable",
                )
    if len(content) < size:
        raise EOFError
    return content


def _check_size(header: Header, volumes: int | None) -> None:
    if min(*header.grid.shape, header.volumes) < 1 or not 0 <= header.offset < MOST_HEADER_BYTES:
        raise HeaderDataError
    voxels = math.prod(header.grid.shape)
    way_out = "Check the header, or use a coarser grid"
    limits.refuse_past(limits.VOXELS, voxels, "voxels", "the header", way_out)
    if volumes == 1 and header.volumes > 1:
        raise ContentError(
            f"the image is 4D, with {header.volumes:,} volumes; save one 3D image for each person",
            "four_dimensional",
        )
    if volumes not in (None, header.volumes):
        raise InputError(f"the image has {header.volumes:,} values a voxel instead of {volumes}")
    limits.refuse_past(MOST_BYTES, header.voxel_bytes, "bytes of voxels", "the header", way_out)
