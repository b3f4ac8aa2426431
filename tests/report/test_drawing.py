"""The quick ways to pixels, beside matplotlib's and Pillow's own."""

import base64
import re
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from graysift.report import page, png
from graysift.report.brain_figure import brain_figure
from graysift.report.figure import Figure
from graysift.report.labels import Label, Labels
from graysift.report.pictures import Picture


def by_matplotlib(figure):
    figure.savefig(file := BytesIO(), format="png")
    return np.asarray(Image.open(file))


def ink(pixels):
    """How much there is, and its edges."""
    dark = 1 - pixels[..., 0] / 255
    rows, columns = np.nonzero(dark > 0.3)
    return dark.sum(), np.array([rows.min(), rows.max(), columns.min(), columns.max()])


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 9))
def test_pillow_reads_the_pixels_that_were_given(height, width, seed):
    rng = np.random.default_rng(seed)
    pixels, palette = rng.integers(256, size=(height, width, 4), dtype=np.uint8), rng.bytes(768)
    assert np.array_equal(Image.open(BytesIO(png.encode(pixels))), pixels)
    assert np.array_equal(png.decode(png.encode(pixels)), pixels)
    indexed = Image.open(BytesIO(png.encode(pixels[..., 0], palette=palette))).convert("RGB")
    assert np.array_equal(indexed, np.frombuffer(palette, np.uint8).reshape(-1, 3)[pixels[..., 0]])


@pytest.mark.parametrize("angle", [0, 90, 30])
@pytest.mark.parametrize("text", ["Left amygdala −2.5", "Größe ≥ μ", "مجموعة", r"$\alpha_1$"])
def test_text_lies_where_matplotlib_puts_it(text, angle):
    figure = Figure(figsize=(2, 2), dpi=200)
    figure.text(0.5, 0.5, text, rotation=angle, ha="center", va="center")
    (ours, our_edges), (theirs, edges) = ink(png.decode(figure.png())), ink(by_matplotlib(figure))
    assert ours == pytest.approx(theirs, rel=0.12)
    assert np.abs(our_edges - edges).max() <= 4


@pytest.mark.parametrize("upright", [False, True])
def test_a_label_lies_where_a_text_would(upright, tmp_path):
    labelled, plain = (Figure(figsize=(2, 2), dpi=200) for _ in range(2))
    labelled.add_artist(Labels([Label("Hippocampus", 0.5, 0.5, 9, 0.5, upright=upright)]))
    style = {"ha": "center", "rotation": 90 * upright, "rotation_mode": "anchor"}
    plain.text(0.5, 0.5, "Hippocampus", size=9, **style)
    assert np.abs(ink(png.decode(labelled.png()))[1] - ink(by_matplotlib(plain))[1]).max() <= 4
    labelled.save(tmp_path / "a.svg")
    assert "Hippocampus" in (tmp_path / "a.svg").read_text()


def test_a_picture_is_as_imshow_draws_it():
    rgba = np.random.default_rng(0).integers(256, size=(3, 6, 4)) | [0, 0, 0, 255]
    ours, theirs = (Figure(figsize=(2.4, 1.2), dpi=100) for _ in range(2))
    ours.add_artist(Picture(rgba.astype(np.uint8), bounds := (0.25, 0.5, 0.5, 0.25)))
    theirs.add_axes(bounds).imshow(rgba, aspect="auto", interpolation="none")
    theirs.axes[0].set_axis_off()
    assert np.array_equal(by_matplotlib(ours), by_matplotlib(theirs))

    def in_svg(figure):
        figure.savefig(file := BytesIO(), format="svg")
        image = ElementTree.fromstring(file.getvalue()).find(".//{*}image")
        link = next(value for value in image.attrib.values() if value.startswith("data:"))
        return link, [float(n) for n in re.findall(r"-?[\d.]+", image.get("transform"))]

    assert in_svg(ours) == in_svg(theirs)


def test_no_label_of_a_brain_is_covered():
    figure = brain_figure(pd.Series({"Lthal": 1.0, "Rthal": 4.5}), ["Rthal"])
    whole, found = figure.png(), figure.findobj(Labels)
    assert found
    for labels in found:
        labels.set_visible(False)
        assert figure.png() != whole
        labels.set_visible(True)


@pytest.mark.parametrize(("shaded", "kind"), [(False, "png"), (True, "jpeg")])
def test_a_picture_in_the_page_looks_like_its_figure(shaded, kind):
    rng, pixels = np.random.default_rng(0), np.full((200, 300, 4), 255, np.uint8)
    rows = slice(None) if shaded else slice(50, 70)
    pixels[rows, :, :3] = np.linspace([30, 90, 200], [220, 60, 30], 300)
    pixels[..., :3] -= rng.integers(1 + 6 * shaded, size=(200, 300, 3), dtype=np.uint8)
    start, _, text = page._picture_address(png.encode(pixels)).partition(",")
    shown = np.asarray(Image.open(BytesIO(base64.b64decode(text))).convert("RGBA"))
    assert start == f"data:image/{kind};base64"
    assert np.abs(shown.astype(int) - pixels).max() <= 16
    assert (shown[(pixels == 255).all(axis=2)] == 255).all()
