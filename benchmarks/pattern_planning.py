"""Whether `plan_study`, from a pilot of 60 people, gives the power that real people give."""

import pandas as pd

from benchmarks.pattern_studies import residuals
from graysift import plan_study

PILOTS, STUDIES = 4, 120
EFFECT = {"sizes": [100], "share": 0.15, "shift": 1.5, "permutations": 199, "threads": 1}

if __name__ == "__main__":
    values = residuals("aomic_freesurfer")
    effect = EFFECT | {"regions": ["Left-Hippocampus", "Right-Hippocampus"], "as_given": True}
    real = plan_study(values, studies=STUDIES, **effect)
    pilots = pd.concat(
        plan_study(values.sample(60, random_state=n), studies=STUDIES // PILOTS, seed=n, **effect)
        for n in range(PILOTS)
    )
    print(real.join(pilots.groupby("method")["power"].mean().rename("from pilots"), on="method"))
