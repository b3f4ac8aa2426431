from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.cbook import boxplot_stats
from matplotlib.text import Text
from PIL import Image

from graysift.report.boxplots import BoxplotFigure
from graysift.report.panels import EVERYONE, OUTLIERS, REST, Sample, ValueAxis, boxes, slots

GROUPS = ["control", "$\\case_ & <b>$"]
COLOURS = dict(zip(GROUPS, ["#0072b2", "#d55e00"], strict=True))


def sample(seed=0):
    """Three regions: one whole, one with missing cells, and one with no value at all."""
    values, codes = np.random.default_rng(seed).standard_t(3, (3, 80)), np.arange(80) % 2
    values[1, ::7], values[2] = np.nan, np.nan
    outliers = np.packbits([(values > 0.8) & (codes == 1)], axis=-1)
    ids = [f"sub-{number}" for number in range(80)]
    return Sample(ids, ["a", "$\\b$", "c"], GROUPS, codes, values, ["ort"], outliers)


@given(st.integers(0, 999), st.integers(0, 1))
def test_boxes_are_matplotlibs_of_the_right_people(seed, region):
    people = sample(seed)
    column, places = people.values[region], slots(people)
    chosen = {EVERYONE: ~np.isnan(column), OUTLIERS: column > 0.8, REST: column <= 0.8}
    assert [place.panel for place in places] == [EVERYONE, EVERYONE, OUTLIERS, REST]
    for place, box in zip(places, boxes(people, places, region, 10), strict=True):
        values = column[chosen[place.panel] & (people.codes == GROUPS.index(place.group))]
        assert (box.n, len(box.points)) == (len(values), min(10, len(values)))
        if len(values) >= 5:
            (expected,) = boxplot_stats(values)
            five = [expected[name] for name in ("whislo", "q1", "med", "q3", "whishi")]
            assert box.five == pytest.approx(five)
            assert box.points[[0, -1]].tolist() == [values.min(), values.max()]


@given(st.integers(-9, 9), st.floats(-100, 100), st.floats(0.01, 100))
def test_ticks_say_where_they_stand(power, start, width):
    scale = ValueAxis.of(np.array([start, start + width]) * 10.0**power)
    assert 2 <= len(scale.ticks) <= 8
    for value, label in scale.ticks:
        shown = float(label.replace("−", "-").replace(",", ""))
        assert scale.height([shown]) == pytest.approx(scale.height([value]), abs=1e-3)


def drawn(path, regions):
    figure = BoxplotFigure(sample(), COLOURS)
    for region in regions:
        figure.show(region, f"p = 0.0{region}", "mL")
        figure.save(path)
    return path


def test_a_figure_keeps_nothing_of_the_regions_before_it(tmp_path):
    fresh, reused, other = (
        np.asarray(Image.open(drawn(tmp_path / "a.png", regions)))
        for regions in ([1], [0, 2, 1], [0])
    )
    assert np.array_equal(fresh, reused)
    assert not np.array_equal(fresh, other)


def test_vector_formats(tmp_path):
    assert ElementTree.parse(drawn(tmp_path / "a.svg", [0, 1])).getroot().tag.endswith("svg")
    assert drawn(tmp_path / "a.pdf", [2, 1]).read_bytes().startswith(b"%PDF")


def test_the_file_has_the_figures_pixels_with_a_readable_name_and_unit(tmp_path):
    people = replace(sample(), regions=["Lhippo", "b", "c"])
    panels = BoxplotFigure(people, COLOURS)
    panels.show(0, "p = 0.01", "mL / mL of ICV")
    panels.save(tmp_path / "a.png")
    saved = Image.open(tmp_path / "a.png")
    assert np.array_equal(saved, np.asarray(panels.figure.canvas.buffer_rgba()))
    assert saved.info["dpi"] == pytest.approx((110, 110), abs=0.1)
    texts = {text.get_text() for text in panels.figure.findobj(Text)}
    assert {"Left hippocampus", "mL per litre of ICV"} <= texts
