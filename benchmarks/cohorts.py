"""Two public cohorts of healthy people, for the statistical benchmarks."""

from typing import NamedTuple

import pandas as pd

from benchmarks import aomic
from benchmarks.timing import SHARED_DATA


class Cohort(NamedTuple):
    """People × regions, and the same people's covariates. No cell is missing."""

    values: pd.DataFrame
    age: pd.Series
    sex: pd.Series
    site: pd.Series

    @property
    def covariates(self):
        return pd.DataFrame({"age": self.age, "sex": self.sex})

    def residuals(self):
        """The values less their fit on age, age², sex and site, scaled to SD 1."""
        from graysift.outliers.adjustment.covariates import adjust

        cells = adjust(self.values.to_numpy(), self.covariates, self.site)
        left = pd.DataFrame(cells, index=self.values.index, columns=self.values.columns)
        return (left - left.mean()) / left.std()


def aomic_freesurfer(shared_data=SHARED_DATA):
    """84 gray-matter volumes over ICV, of the 224 young adults whose age and sex are known."""
    people = aomic.participants(shared_data).dropna(subset=["age", "sex"])
    values = aomic.volumes(shared_data).loc[people.index]
    return Cohort(values, people["age"], people["sex"], pd.Series("PIOP2", people.index))


def fcon1000(shared_data=SHARED_DATA):
    """Thickness in the 148 Destrieux regions, of 1,078 people aged 8 to 85 at 23 sites."""
    table = pd.read_csv(shared_data / "fcon1000" / "fcon1000.csv", index_col="sub_id")
    values = table.filter(regex=r"^[lr]h_(?!MeanThickness).*_thickness$")
    return Cohort(values, table["age"], table["sex"].astype(str), table["site"])


COHORTS = {"aomic_freesurfer": aomic_freesurfer, "fcon1000": fcon1000}
