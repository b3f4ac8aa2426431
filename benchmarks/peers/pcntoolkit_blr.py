"""PCNtoolkit's warped Bayesian linear regression. Run by a Python that has pcntoolkit 1.3.

    python pcntoolkit_blr.py people.csv z.csv

The table has `age`, `sex`, `site`, `fitted` and then the regions. This writes the deviations of
those who are not `fitted`, and prints the CPU seconds of fitting and scoring.
"""

import sys
import tempfile
import time
import warnings

import pandas as pd
from pcntoolkit import BLR, BsplineBasisFunction, NormativeModel, NormData
from pcntoolkit.util.output import Output


def main(source, target):
    warnings.simplefilter("ignore")
    Output.set_show_messages(False)
    table = pd.read_csv(source, dtype={"sex": str})
    regions = list(table.columns[4:])
    fitted, held_out = (
        NormData.from_dataframe("people", part, ["age"], ["sex", "site"], regions)
        for part in (table[table["fitted"]], table[~table["fitted"]])
    )
    regression = BLR(
        basis_function_mean=BsplineBasisFunction(degree=3, nknots=5),
        fixed_effect=True,
        warp_name="WarpSinhArcsinh",
    )
    with tempfile.TemporaryDirectory() as folder:
        model = NormativeModel(regression, False, False, False, False, save_dir=folder)
        model.predict = lambda data: data  # `fit` ends with centiles that we do not ask for.
        start = time.process_time()
        model.fit(fitted)
        model.compute_zscores(held_out)
        print(time.process_time() - start)
    held_out["Z"].to_pandas()[regions].to_csv(target, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
