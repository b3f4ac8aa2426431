"""What a ranking prints and plots."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from graysift import InputError, rank_regions
from graysift.report.labels import Labels
from graysift.report.lettering import text_width, wrapped
from graysift.report.palette import REFERENCE, group_colours

GROUPS = ["Healthy controls", "<b>MCI</b> & $x^$", "Mild or moderate dementia", "W" * 70]
REGIONS = ["Left-Hippocampus", "lh_S_circular_insula_ant_thickness", "<script>", "empty"]


def ranked(groups=2, **options):
    """The first 12 of the second group have lost 5 SDs of the left hippocampus."""
    values = pd.DataFrame(np.random.default_rng(2).normal(8, 0.5, (240, 4)), columns=REGIONS)
    values.iloc[60:72, 0] -= 2.5
    values.iloc[60:120, 2] -= 1
    values.iloc[::9, 1] = values["empty"] = np.nan
    options = {"permutations": 199, "directions": dict.fromkeys(GROUPS[1:groups], "down")} | options
    return rank_regions(values, pd.Series(np.repeat(GROUPS, 60)), reference=GROUPS[0], **options)


@pytest.fixture(scope="module")
def ranking():
    return ranked()


def lines(figure, label):
    (axes,) = (each for each in figure.axes if each.get_label() == label)
    return {line.get_gid(): line for line in axes.lines}


def words(figure):
    return " ".join(text.get_text() for text in figure.texts)


def test_a_findings_figure_holds_its_people_and_effects(ranking):
    figure = ranking.plot("left hippocampus")
    values, row = ranking.values[REGIONS[0]], ranking.effects.set_index("region").loc[REGIONS[0]]
    patients = lines(figure, f"values: {GROUPS[1]}")
    assert sorted(patients["subset"].get_xdata()) == sorted(values.iloc[60:72])
    assert sorted(patients["rest"].get_xdata()) == sorted(values.iloc[72:120])
    assert lines(figure, f"values: {GROUPS[0]}")["rest"].get_color() == REFERENCE

    estimates = lines(figure, "estimates")
    assert estimates["Mean"].get_ydata() == row["d"]
    assert estimates["Subset"].get_ydata() == -row["shift"] == pytest.approx(-5, abs=1)
    assert f"(95% CI −{row['shift_high']:.1f} to −{row['shift_low']:.1f})" in words(figure)
    shifts = ranking.shift_functions.query("region == 'Left-Hippocampus'").dropna()["d"]
    assert list(lines(figure, "shift function")[GROUPS[1]].get_ydata()) == list(shifts)
    assert figure.get_figwidth() * 25.4 == pytest.approx(89, abs=0.5)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_what_is_no_finding_says_so(ranking):
    figure = ranking.plot(REGIONS[1])
    assert "Not a finding" in words(figure) and "(n = 53 of 60)" in words(figure)
    assert not len(lines(figure, f"values: {GROUPS[1]}")["subset"].get_xdata())
    assert "Not tested" in words(ranking.plot("empty"))

    unpermuted = ranked(permutations=0)
    assert "Not tested for significance" in words(unpermuted.plot())
    assert "Subset" not in words(unpermuted.plot())
    with pytest.raises(InputError, match="only noise"):
        unpermuted.plot_brain()


def test_no_text_is_clipped_or_overprinted():
    four, unit = ranked(4), "mL / mL of ICV, adjusted for " + "years of education, " * 5
    figures = [four.plot(REGIONS[place], unit=unit) for place in (0, 1)]
    for figure in [*figures, four.plot(REGIONS[1], unit=unit, panels=True), four.plot_brain()]:
        renderer = FigureCanvasAgg(figure).get_renderer()
        drawn = []
        for text in figure.findobj(Text):
            text.draw = lambda _, text=text, drawn=drawn: drawn.append(text)
        figure.draw(renderer)
        shown = [text for text in drawn if text.get_visible() and text.get_text()]
        boxes = [(text, text.get_window_extent(renderer).padded(-1.5)) for text in shown]
        for each in figure.findobj(Labels):
            boxes += zip(each.labels, (box.padded(-1.5) for box in each.boxes()), strict=True)
        assert len(boxes) > 15
        assert not [t for t, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
        assert not [
            (a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)
        ]


def test_an_unknown_region_gets_a_suggestion(ranking):
    with pytest.raises(InputError, match="Left hippocampus"):
        ranking.plot("Left hipocampus")


def test_the_summary_is_short_and_keeps_text_as_text(ranking):
    assert len(repr(ranking)) < 700
    assert "2 findings" in repr(ranking) and "<script>" in repr(ranking)
    html = ranking._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html and "<b>" not in html


def test_labels_need_not_be_text():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)))
    result = rank_regions(values, pd.Series([0, 1] * 20), reference=0, directions={1: "up"})
    assert "No finding" in repr(result) and "1 (n = 20)" in words(result.plot(0))
    assert result.plot(1, panels=True).png()
    with pytest.raises(InputError, match="has a name from AAL"):
        result.plot_brain()


@given(st.text("Wil -_", max_size=300), st.integers(40, 400), st.integers(1, 3))
def test_wrapped_text_fits_and_keeps_its_end(text, width, most):
    found = wrapped(text + "L", width, 8, most=most)
    assert 1 <= len(found) <= most and found[-1].endswith("L")
    assert all(text_width(line, 8) <= width for line in found)


def test_the_reference_is_gray_and_no_colour_repeats():
    groups = [f"group {number}" for number in range(40)]
    plain, compared = group_colours(groups), group_colours(groups, "group 3")
    assert len({*plain.values(), REFERENCE}) == 41
    assert compared == plain | {"group 3": REFERENCE}


def test_opposite_groups_share_the_small_brain():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["Lthal", "Rput"])
    values.iloc[30:60, 0] += 3
    values.iloc[60:, 1] -= 3
    groups = pd.Series(np.repeat(["middle", "high", "low"], 30))
    ways = {"high": "up", "low": "down"}
    result = rank_regions(values + 9, groups, reference="middle", directions=ways, permutations=199)
    small = result._figures([], None).brain(small=True)
    assert small.texts[0].get_text() == "Lower in “low”, higher in “high”"
    assert "2 of 2 findings" in words(small)
