import numpy as np
import pandas as pd
import pytest

from tests.report.pages import edit_table, with_comparison
from tests.studies import run_here, table_study, write_config

GROUPS = [
    "Cognitively normal",
    "Subjective complaints",
    "Mild impairment",
    "Mild or moderate dementia",
]
_LABELS = (
    "entorhinal caudalanteriorcingulate rostralanteriorcingulate rostralmiddlefrontal bankssts "
    "lateralorbitofrontal medialorbitofrontal transversetemporal isthmuscingulate parsopercularis "
    "parstriangularis caudalmiddlefrontal posteriorcingulate parahippocampal G_temp_sup-Plan_tempo "
    "S_circular_insula_inf an_unknown_region_with_a_very_long_name_and_no_spaces"
)
REGIONS = [f"{side}_{label}_thickness" for label in _LABELS.split() for side in ("lh", "rh")]


@pytest.fixture(scope="session")
def four_groups(once):
    """Long names throughout. A quarter of the dementia group is low in the first region, and the
    whole of the mildly impaired is high in the next seven."""

    def build(folder):
        folder.mkdir()
        ids, dx = [f"sub-{number:03d}" for number in range(408)], np.repeat(GROUPS, 102)
        values = pd.DataFrame(np.random.default_rng(0).normal(2.5, 0.1, (408, len(REGIONS))), ids)
        values.iloc[-25:, 0] -= 0.5
        values.iloc[dx == GROUPS[2], 1:8] += 0.15
        values.set_axis(REGIONS, axis=1).to_csv(folder / "fs.csv", index_label="participant_id")
        pd.DataFrame({"participant_id": ids, "dx": dx}).to_csv(folder / "dx.csv", index=False)
        comparison = {"grouping": "dx", "reference": GROUPS[0], "permutations": 1999}
        comparison |= {"directions": dict.fromkeys(GROUPS[1:], "both"), "stability": 5}
        comparison |= {"patterns": False}
        config = write_config(
            folder,
            participants="dx.csv",
            measures={"tables": ["fs.csv"], "unit": "mm"},
            icv={"method": "none"},
            groupings={"dx": {"column": "dx"}},
            comparisons={"stages": comparison},
        )
        run_here(config)

    return once("four_groups", build)


@pytest.fixture(scope="session")
def untidy(once):
    """A study that loses people at each step, and has a flag on one of its planted outliers."""

    def spoil_participants(table):
        table.loc["sub-004", "dx"] = None
        table.loc["sub-006", "age"] = None
        table.loc["sub-001", "tiv"] = 14
        return table.assign(sex=table["sex"].map({"F": 1, "M": 2}), apoe=np.resize([2, 3, 4], 60))

    def spoil_measures(table):
        table.loc["sub-008", "Caudate"] = 0
        return table.drop("sub-002").assign(Constant=1.0, eTIV=1400.0)

    def build(folder):
        config = table_study(folder, exclude=["sub-000"], on_failed_checks="exclude", seed=7)
        edit_table(folder / "participants.tsv", spoil_participants)
        edit_table(folder / "measures.tsv", spoil_measures)
        covariates = {"covariates": ["age"], "categorical": ["apoe"], "blocks": "site"}
        run_here(with_comparison(config, fence=1.5, **covariates))

    return once("untidy", build)
