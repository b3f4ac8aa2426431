"""Who a study's participants are, and who among them meets a condition."""

import pytest
import yaml

from graysift import InputError
from graysift.study.config_file import read_config
from graysift.study.groupings import column_groups
from graysift.study.ids import read_ids
from graysift.study.labels import predictor
from graysift.study.study import Study

PEOPLE = "id,age,site\na,70,A\nb,89+,B\nc,80,\nd,<65,C\n"
VISITS = {"g": {"trajectory": {"table": "v.csv", "time": "t", "score": "y"}}}


@pytest.fixture
def study(tmp_path):
    def made(people=PEOPLE, visits="", **config):
        (tmp_path / "p.csv").write_text(people)
        (tmp_path / "v.csv").write_text(visits)
        text = yaml.safe_dump({"participants": "p.csv"} | config)
        return Study(tmp_path / "study.yaml", text=text)

    return made


def members(study, **grouping):
    made = study(groupings={"g": grouping})
    return column_groups(made, "g", made.config.groupings["g"]).members


def selected(study, where):
    made = study(measures={"tables": "v.csv", "where": where})
    assert made.config.model_dump(exclude_unset=True)["measures"]["where"] == where
    return made.selected(made.config.measures.where, "where")


def test_a_capped_value_is_placed_where_its_side_is_certain(study):
    assert members(study, column="age", cuts=[65, 89]) == ["middle", "high", "middle", "low"]
    assert members(study, column="age", quantiles=2) == ["low", "high", "high", "low"]
    assert selected(study, {"age": {"min": 75}}) == [False, True, True, False]
    with pytest.raises(InputError, match=r"`89\+`.*write the cap itself \(89\)"):
        members(study, column="age", cuts=[90])
    with pytest.raises(InputError, match=r"`89\+`"):
        selected(study, {"age": {"max": 89}})


def test_is_not(study):
    assert selected(study, {"site": {"not": ["a", "C"]}}) == [False, True, False, False]
    with pytest.raises(InputError, match="nobody has the value `D`"):
        selected(study, {"site": {"not": ["D"]}})
    with pytest.raises(InputError, match="either `not`, or `min` and `max`"):
        selected(study, {"site": {"not": ["A"], "min": 1}})


def test_an_empty_group_is_an_error(study):
    made = study(
        "id,dx,age\na,control,70\nb,patient,80\n",
        groupings={
            "typo": {"column": "dx", "levels": {"well": "control", "ill": "pateint"}},
            "cut": {"column": "age", "cuts": 750},
        },
    )
    with pytest.raises(InputError, match=r"levels\.ill: .*`pateint`.*Did you mean `patient`"):
        column_groups(made, "typo", made.config.groupings["typo"])
    with pytest.raises(InputError, match="nobody has age ≥ 750"):
        column_groups(made, "cut", made.config.groupings["cut"])


@pytest.mark.parametrize(
    "removal", [{"exclude": "XXX"}, {"missing": ["XXX", 88]}, {"missing": {"id": "xxx"}}]
)
@pytest.mark.parametrize("among_participants", ["", "XXX,1\nXXX,2\n"])
def test_a_placeholder_id_can_be_removed(study, removal, among_participants):
    visits = "id,t,y\n88,0,1\nXXX,0,1\n88,1,2\nXXX,0,3\n"
    made = study(f"id,age\n88,70\n{among_participants}", visits, groupings=VISITS, **removal)
    assert (made.ids, made.excluded) == (["88"], set())
    assert read_ids(*made.source("v.csv").open(made.folder), unique=False) == ["88", "88"]


def test_one_long_table_is_both_participants_and_visits(study):
    visits = "id,t,y,sex,iq\na,0,1,F,\nb,0,2,M,90\na,1,3,f,101\nb,1,4,M,-9\n"
    made = study(visits=visits, participants="v.csv", groupings=VISITS, missing=[-9], exclude="b")
    assert (made.ids, made.excluded) == (["a", "b"], {"b"})
    assert predictor(made.participants, "iq") == [101, 90]
    assert predictor(made.participants, "sex") == ["F", "M"]
    with pytest.raises(InputError, match="`y` differs between the visits of a"):
        predictor(made.participants, "y")
    assert made.source("v.csv").open(made.folder)[0].floats("y") == [1, 2, 3, 4]


def test_a_header_is_read_without_the_rest(study):
    made = study(visits="Wave 1\nid,Score\n" + "a,1\n" * 200 + 'b,"2\nc,3\nd,4\n')
    assert made.source("v.csv").header(made.folder).find("score") == "Score"
    with pytest.raises(InputError, match="line 203: an unclosed quote"):
        made.source("v.csv").open(made.folder)


def test_ids_in_a_config_stay_text(tmp_path):
    ids = ["1001-22-33", "2001-02-03", "007", "1_000", "1:30", "no"]
    text = f"participants: p.csv\nexclude: [{', '.join(ids)}]"
    assert read_config(tmp_path, text=text).exclude == ids


def test_settings_can_be_json(tmp_path):
    text = '{"participants": "p.csv", "id_column": null, "report": {"identifiers": true}}'
    config = read_config(tmp_path, text=text)
    assert (config.id_column, config.report.identifiers) == (None, True)


NESTED = "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 30}]\n" for i in range(6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NESTED, "aliases"),
        ("exclude: &a [*a]", "aliases"),
        ("exclude: " + "[" * 600, "nested too deeply"),
        ("exclude: " + "x" * 5_000_000, "past the limit"),
    ],
    ids=["nested", "circular", "deep", "long"],
)
def test_a_boundless_config_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_config(tmp_path, text=text)


def test_a_value_past_an_assays_ceiling_is_placed_too(study):
    made = study(
        "id,abeta\na,800\nb,>1700\nc,1200\n", groupings={"g": {"column": "abeta", "cuts": 1000}}
    )
    assert column_groups(made, "g", made.config.groupings["g"]).members == ["low", "high", "high"]
