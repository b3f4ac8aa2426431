"""The inflated cortex of fsaverage5, seen from either side of each hemisphere.

A view is worked out once, as the vertices under each pixel, so painting it is only a look-up.
Vertices are numbered through both hemispheres, the left first.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from nibabel.gifti.gifti import GiftiImage
from PIL import Image, ImageDraw

from graysift.report.anatomy import nilearn_file

SIDES = ("left", "right")
VERTICES = 10_242
"""Of one hemisphere."""
MARGIN = 4
"""Pixels around a view, for outlines."""
# From fsaverage's MNI305 to MNI152, as FreeSurfer's page on coordinate systems gives it.
_TO_MNI152 = np.array(
    [
        [0.9975, -0.0073, 0.0176, -0.0429],
        [0.0146, 1.0009, -0.0024, 1.5496],
        [-0.0130, -0.0093, 0.9971, 1.1840],
    ]
)


@dataclass(frozen=True, eq=False)
class View:
    inside: np.ndarray
    """Rows × columns: the pixels that show cortex. The other arrays have a column for each."""
    corners: np.ndarray
    """The three vertices of the triangle under the pixel."""
    weights: np.ndarray
    """The pixel's barycentric coordinates in it."""
    gray: np.ndarray
    """Rows × columns: the bare surface, lit, with darker sulci."""

    def labels(self, of_vertices: np.ndarray) -> np.ndarray:
        """Rows × columns: the label with the most weight at each pixel; 0 off the cortex."""
        at_corners = of_vertices[self.corners]
        votes = [((at_corners == each) * self.weights).sum(axis=0) for each in at_corners]
        picture = np.zeros(self.inside.shape, of_vertices.dtype)
        picture[self.inside] = np.choose(np.argmax(votes, axis=0), at_corners)
        return picture


@cache
def view(side: str, medial: bool, width: int) -> View:
    """A hemisphere `width` pixels long. Its front points left in the left lateral view."""
    points, faces = _arrays("infl", side)
    towards_eye = 1 if (side == "right") != medial else -1
    # A rotation, so no view is a mirror image: across, up, and towards the eye.
    points = (points * [towards_eye, towards_eye, 1])[:, [1, 2, 0]]
    normals = np.cross(*(points[faces[:, i]] - points[faces[:, 0]] for i in (1, 2)))
    light = _light(faces, normals) * _sulci(side)

    pixels = points[:, :2] * [1, -1]
    pixels = MARGIN + (pixels - pixels.min(axis=0)) * (width - 2 * MARGIN) / np.ptp(pixels[:, 0])
    faces = faces[normals[:, 2] > 0]
    faces = faces[np.argsort(points[faces, 2].sum(axis=1))]
    under = _nearest_triangles(pixels[faces], width)
    inside = under >= 0
    corners = faces[under[inside]].T
    weights = _barycentric(pixels[corners], np.argwhere(inside)[:, ::-1])
    gray = np.ones(inside.shape, np.float32)
    gray[inside] = (light[corners] * weights).sum(axis=0)
    return View(inside, corners + VERTICES * SIDES.index(side), weights, gray)


def cortex_mm(depth: float) -> np.ndarray:
    """3 × vertices in MNI152 space, at a `depth` from 0 on the white surface to 1 on the pial."""
    sides = []
    for side, sign in zip(SIDES, (-1, 1), strict=True):
        white, pial = _arrays("white", side)[0], _arrays("pial", side)[0]
        mm = _TO_MNI152[:, :3] @ (white + depth * (pial - white)).T + _TO_MNI152[:, 3:]
        # The medial surface must not take the other hemisphere's labels.
        mm[0] = sign * np.maximum(sign * mm[0], 3)
        sides.append(mm)
    return np.hstack(sides)


@cache
def _arrays(kind: str, side: str) -> list[np.ndarray]:
    image = GiftiImage.from_filename(nilearn_file(f"fsaverage5/{kind}_{side}.gii.gz"))
    return [np.asarray(each.data) for each in image.darrays]


def _sulci(side: str) -> np.ndarray:
    return 0.9 - 0.06 * np.tanh(4 * _arrays("sulc", side)[0])


def _light(faces: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Each vertex's brightness under a lamp at the eye."""
    summed = np.array([np.bincount(faces.ravel(), each.repeat(3)) for each in normals.T])
    return 0.7 + 0.3 * np.maximum(summed[2], 0) / np.linalg.norm(summed, axis=0)


def _nearest_triangles(far_to_near: np.ndarray, width: int) -> np.ndarray:
    """Rows × columns: the place of the triangle that is seen there, or −1."""
    picture = Image.new("I", (width, round(0.7 * width)), -1)
    draw = ImageDraw.Draw(picture)
    for place, triangle in enumerate(np.rint(far_to_near).reshape(-1, 6).tolist()):
        draw.polygon(triangle, place)
    return np.asarray(picture)


def _barycentric(corners: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A corner's weight is the share of the area that the point spans with the other two."""
    x, y = np.moveaxis((corners - at).astype(np.float32), -1, 0)
    areas = x[[2, 0, 1]] * y[[1, 2, 0]] - x[[1, 2, 0]] * y[[2, 0, 1]]
    areas = np.maximum(areas, 1e-6)
    return areas / areas.sum(axis=0)
