"""What `graysift check` accepts, runs."""

import re

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graysift import InputError, cli
from tests.studies import edit_config, run_here, table_study

# Both sides of every limit, and values of the wrong type.
ODD = [-1, 0, 1, 2, 3, 6, 13, 21, 0.5, 49.9, 101, 2**64 + 1, "x", "", True, [], [0], [1, 2], [2, 1]]
ODD += [["a", "a", "b"], ["a", "b", "c"], [None, 99], "auto", "inf"]
KEYS = {
    ("groupings", "course", "trajectory"): {
        "groups": [],
        "degree": [[0, 1]],
        "limits": [[0, 100], [30, 0]],
        "random_intercept": [],
        "compare": [],
        "order_by": ["change", "Level"],
        "names": [["a", "b"], [" ", "b"]],
        "starts": [10_001],
        "align": ["first_visit"],
        "membership": ["age", ["sex", "sex"]],
    },
    ("groupings", "course"): {"names": [["a", "b"]]},
    ("comparisons", "atrophy"): {
        "methods": ["t", ["t", "t"], "f", "TORT", "modified_z"],
        "permutations": [],
        "stability": [],
        "fence": [],
        "copa_percentile": [50, 100],
        "covariates": ["age", "icv", ["age", "AGE"], ["tiv", "icv"]],
        "categorical": ["site"],
        "blocks": ["site"],
        "where": [{"dx": "control"}, {"age": {"min": 84}}, {"site": {"not": 1}}],
        "patterns": [False, {"traits": "age"}, {"traits": "dx"}, {"score": "visits.tsv"}],
        "voxels": [{"smoothing": 4}],
        "seed": [],
    },
    ("simulation", "tiny"): {
        "sizes": [[3, 3, 3], [3, 2]],
        "k": [],
        "mu": [],
        "effects": [],
        "correlation": [],
        "shifted": [],
        "methods": ["f"],
    },
    ("icv",): {"method": ["ratio", "residual"], "column": ["age", ["tiv", "tiv"]]},
    (): {"seed": []},
}
CHANGES = st.one_of(
    st.tuples(st.just(place), st.just(key), st.sampled_from(own or ODD) | st.sampled_from(ODD))
    for place, keys in KEYS.items()
    for key, own in keys.items()
)
# The one kind of refusal that only a job can give: the data do not bear the model.
ABOUT_THE_DATA = r"The data do not support"


def study(folder):
    model = {"table": "visits.tsv", "time": "years", "score": "memory", "groups": 2, "starts": 3}
    tiny = {"sizes": [4, 4], "mu": [1], "k": [1], "markers": 30, "shifted": 5, "repeats": 1}
    config = table_study(folder, simulation={"tiny": tiny})
    edit_config(config, lambda c: c["groupings"].update(course={"trajectory": model}))
    person, years = np.divmod(np.arange(60 * 8), 8)
    memory = 40 + 10 * (person % 3) + np.random.default_rng(0).normal(size=len(person))
    visits = {"participant_id": [f"sub-{n:03d}" for n in person], "years": years, "memory": memory}
    pd.DataFrame(visits).to_csv(folder / "visits.tsv", sep="\t", index=False)
    return config


def accepted_and_run(folder, changes):
    def change(config):
        for place, key, value in changes:
            section = config
            for step in place:
                section = section[step]
            section[key] = value

    edit_config(config := study(folder), change)
    try:
        cli.check(config)
    except InputError:
        return False
    simulated = any(place[:1] == ("simulation",) for place, _, _ in changes)
    try:
        run_here(config, "simulate" if simulated else "patterns")
    except InputError as refusal:
        assert re.search(ABOUT_THE_DATA, str(refusal)), refusal
    return True


def test_no_job_refuses_the_settings_that_check_accepts(tmp_path):
    outcomes = []

    @settings(max_examples=80, phases=[Phase.generate])
    @given(st.lists(CHANGES, min_size=1, max_size=2))
    def holds(changes):
        outcomes.append(accepted_and_run(tmp_path, changes))

    holds()
    assert 5 < sum(outcomes) < len(outcomes) - 5
