"""Each fault in a study is named before any job runs."""

import json
import re

import pytest

from graysift import InputError, cli
from graysift.bundled import ROOT
from graysift.study.config import Config
from graysift.study.config_file import read_config
from tests.studies import edit_config, table_study


def comparison(**changes):
    return lambda config: config["comparisons"]["atrophy"].update(changes)


def top(**changes):
    return lambda config: config.update(changes)


def maps(icv=None, **images):
    return top(measures=None, icv=icv, images={"gm": "{subject}.nii", **images})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (top(outptu="x"), "outptu: unknown key. Did you mean `output`?"),
        (comparison(covariate="age"), "atrophy.covariate: unknown key. Did you mean `covariates`?"),
        (comparison(directions=None), "atrophy.directions: this is required"),
        (comparison(directions={"patient": "lower"}), "'up', 'down' or 'both', not `lower`"),
        (comparison(directions={"control": "up"}), "`control` is the reference group"),
        (comparison(reference="controls"), "no group `controls`. Did you mean `control`?"),
        (comparison(grouping="dz"), "there is no grouping `dz`"),
        (comparison(methods=["orf"]), "`orf` compares three or more groups"),
        (comparison(covariates=["agee"]), "no column `agee`. Did you mean `age`?"),
        (comparison(where={"sex": "female"}), "nobody has the value `female`"),
        (comparison(where={"age": {"minimum": 3}}), "where.age.minimum: unknown key"),
        (comparison(permutations=10**9), "past the limit of 1,000,000"),
        (top(comparisons={"../x": {}}), "becomes a file's name"),
        (top(participants="nobody.tsv"), "nobody.tsv: No such file"),
        (top(exclude=["sub-7"]), "sub-7  (nearest: sub-007)"),
        (top(missing={"agee": [-9]}), "`agee` is no table or column"),
        (top(icv={"column": "tiv"}), "with `measures` there is no default"),
        (top(icv={"method": "residual"}), "needs each person's ICV"),
        (top(icv={"column": "age", "method": "ratio"}), "is impossible in litres, mL or mm³"),
        (top(groupings={"dx": {"column": "age", "cuts": [70, 65]}}), "rising order"),
        (top(atlases={"mine": {"labels": "x.tsv"}}), "atlases.mine.image: this is required"),
        (top(simulation={"s": {"distribution": "odd"}}), "simulation.s.distribution"),
        (maps(), "images.kind: this is required"),
        (maps(kind="modulated"), "needs each person's ICV"),
        (maps({"column": "tiv", "method": "ratio"}, kind="unmodulated"), "hold no head size"),
        (maps({"column": "tiv"}, kind="modulated", threshold=0.5), "discard the modulation"),
        (maps({"column": "tiv"}, kind="native"), "Give `deformation:`"),
        (maps(kind="unmodulated"), "sub-000: no gray-matter map matches {subject}.nii"),
        (maps(kind="unmodulated", gm="map.nii"), "needs {subject}"),
    ],
)
def test_fault_is_named(tmp_path, change, message):
    config = table_study(tmp_path)
    edit_config(config, change)
    with pytest.raises(InputError, match=re.escape(message)):
        cli.check(config)
    assert not (tmp_path / "results").exists()


def test_check_lists_every_problem_at_once(tmp_path, capsys):
    config = table_study(tmp_path)
    edit_config(config, comparison(reference="healthy", covariates=["height"], blocks="zorb"))
    edit_config(config, maps(kind="unmodulated"))
    (tmp_path / "sub-000.nii").touch()
    (tmp_path / "sub-1.nii").touch()
    with pytest.raises(SystemExit):
        cli.main(["check", str(config)])
    printed = capsys.readouterr()
    for part in ("`healthy`", "`height`", "`zorb`", "59 of 60 people", "(nearest: sub-1.nii)"):
        assert part in printed.err
    assert "Files were found for 1 of them" in printed.out


def test_yaml_does_not_retype_text(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text("participants: p.tsv\nexclude: [007, no, 1.10]\nseed: 3\nid_column:\n")
    config = read_config(path)
    assert (config.exclude, config.seed, config.id_column) == (["007", "no", "1.10"], 3, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", "line 2: `seed` is given twice"),
        ("a: {b}.nii\n", "quotes"),
        ("", "no settings"),
    ],
)
def test_bad_yaml(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "study.yaml")


def test_init_writes_a_valid_config_and_replaces_nothing(tmp_path):
    cli.init(tmp_path / "study.yaml")
    assert read_config(tmp_path / "study.yaml").images.kind == "modulated"
    with pytest.raises(InputError, match="already"):
        cli.init(tmp_path / "study.yaml")


def test_schema_and_manual_cover_the_models():
    schema = Config.model_json_schema()
    assert json.loads((ROOT / "config/schema.json").read_text()) == schema, "run `make schema`"
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    keys = {key for model in [schema, *schema["$defs"].values()] for key in model["properties"]}
    assert not {key for key in keys if not re.search(rf"[`.]{key}[`:]", manual)}
