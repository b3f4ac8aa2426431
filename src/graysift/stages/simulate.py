"""Run each scenario of the simulation study."""

from collections.abc import Sequence

from graysift.simulation.power_settings import Scenario
from graysift.stages.job import Job, Order


class Simulate(Order):
    doing = "Ran the simulation"
    scenarios: dict[str, Scenario]
    seed: int
    formats: Sequence[str]

    def run(self, job: Job) -> None:
        import pandas as pd

        from graysift.report.power_plots import power_figures
        from graysift.simulation.power import simulate
        from graysift.stages.tsv import write_tsv

        auc, fdr = [], []
        for name, scenario in self.scenarios.items():
            power = simulate(scenario, seed=self.seed, threads=job.threads)
            auc.append(power.auc.assign(scenario=name))
            fdr.append(power.fdr.assign(scenario=name))
            for title, figure in power_figures(power.auc, power.fdr):
                for ending in self.formats:
                    figure.save(job.create(f"simulation/{name}/{title}.{ending}"))
        write_tsv(job.create("simulation/auc.tsv"), pd.concat(auc))
        write_tsv(job.create("simulation/fdr.tsv"), pd.concat(fdr))
