"""Run each scenario of the simulation study."""

import pandas as pd

from graysift.errors import InputError
from graysift.report.power_plots import power_figures
from graysift.simulation.power import Scenario, simulate
from graysift.stages.job import Job
from graysift.stages.tsv import write_tsv


def scenarios(job: Job) -> dict[str, Scenario]:
    checked = {}
    for name, fields in job.settings["scenarios"].items():
        try:
            checked[name] = Scenario.checked(**fields)
        except InputError as error:
            raise InputError(f"scenario `{name}`: {error}") from None
    return checked


def run(job: Job) -> None:
    auc, fdr = [], []
    for name, scenario in scenarios(job).items():
        power = simulate(scenario, seed=job.settings["seed"], threads=job.threads)
        auc.append(power.auc.assign(scenario=name))
        fdr.append(power.fdr.assign(scenario=name))
        for title, figure in power_figures(power.auc, power.fdr):
            for ending in job.settings["formats"]:
                figure.savefig(job.create(f"simulation/{name}/{title}.{ending}"))
    write_tsv(job.create("simulation/auc.tsv"), pd.concat(auc))
    write_tsv(job.create("simulation/fdr.tsv"), pd.concat(fdr))
