"""An anonymous report names nobody, wherever in a study the IDs are."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from graysift.report.identifiers import KnownIds, judge_column
from tests.report.pages import edit_table, source, with_comparison, words
from tests.studies import edit_config, map_study, run_here, table_study, write_config

PEOPLE = 48
STYLES = ("sub-{:03d}", "002_S_{:04d}", "7{:06d}", "Anna Ek{}", "Ångström.{:02d}x")
PLACES = ("names", "group names", "levels", "labels", "conditions", "visits")


def study_full_of_ids(folder, style, places, spell):
    """IDs in each of `places`, the config's as `spell` writes them. Returns all that are used."""
    rng = np.random.default_rng(0)
    everyone = [style.format(number) for number in range(100, 108 + PEOPLE)]
    ids, absent, visitors = everyone[:PEOPLE], everyone[PEOPLE], everyone[PEOPLE + 1 :]
    spare = iter(ids[12:])

    def name(word, place="names"):
        return f"{word}_{spell(next(spare))}" if place in places else word

    def column(labels, first_id):
        some = ids[first_id : first_id + len(labels)] if "labels" in places else labels
        return np.resize(some, PEOPLE).tolist()

    id_column, dx, age, site, kind, score = map(name, ["id", "dx", "age", "site", "kind", "score"])
    participants = {
        id_column: ids,
        dx: column(["control", "patient"], 0),
        age: rng.uniform(60, 85, PEOPLE).round(1),
        site: [*column(["a", "b", "c"], 2)[:-1], ids[-1] if "labels" in places else "a"],
        kind: rng.permutation(column(["x", "y"], 5)).tolist(),
        (icv := name("tiv")): rng.normal(1400, 100, PEOPLE).round(1),
        "copy": [f"scan of {person}" for person in ids],
    }
    regions = [name("Amygdala"), "Caudate", "Putamen"]
    values = pd.DataFrame(rng.normal(4, 0.3, (PEOPLE, 3)), ids, regions).assign(Constant=1.0)
    values.iloc[1::2, 0] -= 1
    values.iloc[7] = values.iloc[9]
    table = f"{name('measures')}.tsv"
    values.drop(ids[10]).to_csv(folder / table, sep="\t", index_label=id_column)
    pd.DataFrame(participants).to_csv(folder / "participants.tsv", sep="\t", index=False)

    reference, compared = participants[dx][:2]
    groupings = {(grouping := name("dx")): {"column": dx}, "each": {"column": id_column}}
    low, high = name("low", "group names"), name("high", "group names")
    groupings["cut"] = {"column": age, "quantiles": 2, "names": [low, high]}
    if "levels" in places:
        reference, compared = low, high
        levels = {low: [*map(spell, ids[::2]), absent], high: ids[1::2]}
        groupings[grouping] = {"column": id_column, "levels": levels}
    if style[0] == "7":
        groupings["late"] = {"column": id_column, "cuts": [int(ids[20])]}
    if "visits" in places:
        people = np.repeat([*ids, *visitors], 3)
        visits = {
            id_column: people,
            "wave": np.resize([0, 1, 2], len(people)),
            score: np.repeat(np.resize([0, 9], len(people) // 3), 3) + rng.normal(size=len(people)),
            "rater": np.repeat(np.resize(visitors[:3], len(people) // 3), 3),
        }
        pd.DataFrame(visits).to_csv(folder / "visits.tsv", sep="\t", index=False)
        model = {"table": "visits.tsv", "time": "wave", "score": score, "membership": "rater"}
        model |= {"groups": 2, "degree": 0, "starts": 2, "names": [low, high]}
        groupings["course"] = {"trajectory": model}
    where = {}
    if "conditions" in places:
        where = {id_column: list(map(spell, ids[:-2])), "copy": {"not": [f"scan of {ids[3]}"]}}
        where[kind] = participants[kind]
    comparison = {"grouping": grouping, "reference": reference, "directions": {compared: "down"}}
    comparison |= {"covariates": [age, kind], "blocks": site, "where": where, "methods": ["ort"]}
    write_config(
        folder,
        participants="participants.tsv",
        id_column=id_column,
        exclude=[ids[11]],
        missing=[absent],
        on_failed_checks="exclude",
        measures={"tables": [table], "unit": name("mL"), "where": where},
        icv={"column": icv, "method": "none"},
        quality={"pass_if": {id_column: {"not": [ids[5]]}}, "site": site},
        groupings=groupings,
        comparisons={name("atrophy"): comparison | {"permutations": 99, "stability": 2}},
        report={"title": name("Study"), "characteristics": [*participants]},
    )
    return everyone


def pictures(folder):
    """The first word of each picture's description."""
    return set(re.findall(r'<img [^>]*alt="(\w+)', source(folder)))


def letters(text):
    return re.sub(r"[\W_]", "", text.casefold())


@settings(max_examples=5)
@given(st.sampled_from(STYLES), st.sets(st.sampled_from(PLACES[:-1])), st.booleans())
@example(STYLES[0], set(PLACES), True)
@example(STYLES[2], set(PLACES) - {"levels", "visits"}, False)
def test_no_id_reaches_an_anonymous_report(tmp_path_factory, style, places, shout):
    folder = tmp_path_factory.mktemp("ids")
    ids = study_full_of_ids(folder, style, places, str.upper if shout else str)
    run_here(folder / "study.yaml")
    page = source(folder)
    assert "Amygdala" in words(folder)
    unescaped = re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), page)
    texts = unescaped + source(folder, "methods.txt") + source(folder, "summary.txt")
    # Numbers that follow one another are no ID.
    text = letters(re.sub(r"(?<=\d)[,. ](?=\d)", "and", texts) if style[0] == "7" else texts)
    assert [person for person in ids if letters(person) in text] == []
    assert folder.name not in page
    if places & {"names", "group names"} or ("labels" in places and "levels" not in places):
        assert pictures(folder) <= {"Deviations"}  # The heat map has no text in it.


def test_no_id_in_an_atlas_or_a_path_reaches_it(tmp_path):
    config = map_study(tmp_path)
    (tmp_path / "atlas.nii").rename(tmp_path / "tpl-sub001_atlas.nii")
    (tmp_path / "sub-002.txt").write_text("1 sub-003\n2 other\n")
    (tmp_path / "sub-007.nii").write_text("no image")
    atlases = {"sub-004": {"image": "tpl-sub001_atlas.nii", "labels": "sub-002.txt"}}
    edit_config(config, lambda study: study.update(atlases=atlases, on_failed_checks="exclude"))
    run_here(config)
    assert "a file that cannot be read: 1" in source(tmp_path, "methods.txt")
    assert re.search(r"in the space of \[ID \d\]", source(tmp_path, "methods.txt"))
    assert not re.search(r"sub-?00|\.nii", source(tmp_path))
    assert pictures(tmp_path) <= {"Deviations"}


def test_numbers_that_are_also_ids_stay_codes(tmp_path):
    config = with_comparison(table_study(tmp_path), where={"dem": [1]}, blocks="site")

    def numbered(table):
        return table.rename(index=lambda person: int(person[4:]) + 1)

    edit_table(tmp_path / "participants.tsv", lambda table: numbered(table).assign(dem=1))
    edit_table(tmp_path / "measures.tsv", numbered)
    run_here(config)
    assert "Only people with dem = 1 were included." in source(tmp_path, "methods.txt")
    assert "Each" in pictures(tmp_path)
    assert "site: 2, n (%)" in words(tmp_path, 'id="people"')


IDS = [str(number) for number in range(1, 61)]


@pytest.mark.parametrize(
    ("labels", "holds_ids", "shared"),
    [
        (IDS, True, False),
        ([IDS[place // 6 * 6] for place in range(60)], True, False),  # Sets, by their first member
        ([f"sub-{n}" for n in IDS[:4]] * 15, True, False),
        (["1", "2"] * 30, False, True),
        (["8", "12", "16"] * 20, False, True),
        ([str(20 + place * 7 % 40) for place in range(60)], False, False),  # Ages
        ([f"MRN{n}" for n in IDS], False, False),
        (["none"] * 40 + [f"MRN{n}" for n in IDS[:20]], False, False),
        (["control", "patient"] * 29 + ["unsure", None], False, True),
    ],
)
def test_a_column_is_judged_as_a_whole(labels, holds_ids, shared):
    column = judge_column(IDS, labels, KnownIds(IDS))
    assert (column.holds_ids, bool(column.shared_labels)) == (holds_ids, shared)


@given(st.sampled_from(STYLES), st.sampled_from([str, str.upper, letters]), st.integers(0, 98))
def test_an_id_is_found_in_a_name_and_its_neighbour_is_not(style, spell, number):
    known = KnownIds([style.format(number)])
    written = spell(style.format(number))
    assert known.spans(f"(before_{written}) after") == [(8, 8 + len(written))]
    assert known.spans(f"before {style.format(number + 1)} after") == []
