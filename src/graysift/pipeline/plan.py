"""From a study to its jobs. Planning is also the check of the study: it finds every problem."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from graysift.errors import some, suggestion
from graysift.imaging.causes import joined
from graysift.stages import (
    cohort,
    column_groups,
    compared,
    extract,
    maps,
    measures,
    normalise,
    patterns,
    report,
    trajectories,
    voxels,
)
from graysift.stages.boxplots import DrawBoxplots
from graysift.stages.job import Job, Order
from graysift.stages.pattern_plots import DrawPatterns
from graysift.stages.planning import PlanStudy
from graysift.stages.rank import Rank
from graysift.stages.settings import SaveSettings
from graysift.stages.simulate import Simulate
from graysift.stages.trajectory_plots import DrawTrajectories
from graysift.stages.volumes import Volumes
from graysift.stages.voxel_plots import DrawClusters
from graysift.study.study import Study

TARGETS = {
    "volumes": ("extract", "volumes", "measures"),
    "normalise": ("normalise",),
    "groups": ("trajectories", "column_groups"),
    "rank": ("rank",),
    "patterns": ("patterns",),
    "voxels": ("voxels",),
    "figures": ("boxplots", "trajectory_plots", "pattern_plots", "voxel_plots"),
    "report": ("report",),
    "simulate": ("simulate",),
    "planning": ("planning",),
}
"""The stages that users name, and the modules of each one's own jobs."""


@dataclass(frozen=True, eq=False)
class Planned:
    name: str
    order: Order
    after: Sequence["Planned"]
    """The jobs whose results it reads."""

    @property
    def stage(self) -> str:
        return type(self.order).__module__.rpartition(".")[2]

    @property
    def id(self) -> str:
        return f"{self.stage}/{self.name}"


class Plan:
    """Where `study.problems` holds any, some jobs are absent and none may run."""

    def __init__(self, study: Study) -> None:
        self.study, self.jobs, config = study, list[Planned](), study.config
        if config.participants:
            self._plan_cohort()
        formats = config.figures.formats
        self.add("all", Simulate(scenarios=config.simulation, seed=config.seed, formats=formats))
        # Any change makes this job run, so that every run that has results to move aside does.
        self.add("all", SaveSettings(config=config.model_dump(mode="json")), *self.jobs)

    def add(self, name: str, order: Order, *after: Planned) -> Planned:
        self.jobs.append(Planned(name, order, after))
        return self.jobs[-1]

    def of(self, *stages: str) -> list[Planned]:
        return [job for job in self.jobs if job.stage in stages]

    def outline(self) -> dict[str, Any]:
        """What a job on a cluster needs to read the Snakefile, without planning again."""
        config = self.study.config
        return {
            "jobs": [job.id for job in self.jobs],
            "groupings": {name: each.grouping for name, each in config.comparisons.items()},
            "people": len(self.study.ids) if self.of("report") else 0,
            "notes": self.study.notes,
        }

    def check(self, jobs: Iterable[Planned]) -> list[str]:
        """Make the slower checks of `jobs`, adding to the study's problems. Returns their notes."""
        study, notes = self.study, []
        for planned in jobs:
            job = Job(planned.name, study.folder, study.output, drafts=study.output)
            with study.problems.collect():
                job.perform(planned.order.check)
            notes += job.notes
        return notes

    def who_matched(self) -> Iterator[str]:
        """For `graysift check`: how many people each table, pattern and grouping found."""
        for job in self.jobs:
            if isinstance(order := job.order, cohort.Measuring):
                everyone, wanted = len(self.study.ids), len(order.people)
                yield f"{order.participants_table}: {everyone:,} people, {wanted:,} to measure."
            if isinstance(order, Volumes):
                yield f"Files were found for {len(order.maps.scans):,} of them."
                if order.on_failed_checks == "exclude":
                    for person, lacking in order.faults.items():
                        yield f"  {person} is left out: {joined(lacking.problems)}"
            if isinstance(order, column_groups.GroupByColumn):
                sizes = Counter(order.members.values())
                counts = ", ".join(f"{group} {sizes[group]:,}" for group in order.groups)
                yield f"Grouping {job.name}: {counts}; {sizes[None]:,} in no group."

    def _plan_cohort(self) -> None:
        study, config, collect = self.study, self.study.config, self.study.problems.collect
        with collect():
            study.check_missing_keys()
        if config.images or config.measures:
            self._plan_volumes()
        groupings: dict[str, Planned] = {}
        for name, grouping in config.groupings.items():
            with collect():
                if grouping.trajectory:
                    groupings[name] = self.add(name, trajectories.plan(study, grouping.trajectory))
                    drawing = DrawTrajectories(formats=config.figures.formats)
                    self.add(name, drawing, groupings[name])
                else:
                    groupings[name] = self.add(name, column_groups.plan(study, name, grouping))
        groups = {name: job.order.groups for name, job in groupings.items()}  # type: ignore[attr-defined]
        for name, comparison in config.comparisons.items():
            with collect():
                if (key := comparison.grouping) in groupings:
                    self._plan_comparison(name, groupings[key], groups[key])
                elif key not in config.groupings:
                    raise study.error(
                        f"comparisons.{name}.grouping",
                        f"there is no grouping `{key}`.{suggestion(key, config.groupings)} Under "
                        f"`groupings:` there are: {some(list(config.groupings)) or 'none'}.",
                    )
        with collect():
            self.add("all", report.plan(study), *self.jobs)
        self._plan_planning()

    def _plan_volumes(self) -> None:
        study, config, collect = self.study, self.study.config, self.study.problems.collect
        method, config.icv.method = config.icv.method, "none"
        with collect():
            config.icv.method = normalise.choose_method(study, method)
        with collect():
            people = cohort.plan(study)
            if config.measures:
                volumes = self.add("all", measures.plan(study, config.measures, people))
            elif images := config.images:
                found, faults = maps.plan(study, images, people.people)
                batches = extract.plan(found, images.batch_size)
                order = Volumes(
                    **dict(people),
                    maps=found,
                    faults=faults,
                    batches=list(batches),
                    check_duplicates=images.check_duplicates,
                )
                volumes = self.add("all", order, *[self.add(*each) for each in batches.items()])
            self.add("all", normalise.Normalise(method=config.icv.method), volumes)

    def _plan_comparison(self, name: str, grouping: Planned, groups: list[str]) -> None:
        config = self.study.config
        who, comparison = compared.plan(self.study, name, groups), config.comparisons[name]
        if isinstance(grouping.order, column_groups.GroupByColumn):
            with self.study.problems.collect():
                compared.refuse_empty_group(self.study, name, who, grouping.order.members)
        order = Rank(compared=who, settings=comparison.rank_settings)
        rank = self.add(name, order, *self.of("normalise"), grouping)
        boxplots = DrawBoxplots(
            formats=config.figures.formats,
            grouping=comparison.grouping,
            adjusted_for=[*comparison.covariates, *filter(None, [comparison.blocks])],
            icv_method=config.icv.method or "none",
        )
        self.add(name, boxplots, rank)
        if comparison.patterns:
            measured = (job.order for job in self.jobs if isinstance(job.order, cohort.Measuring))
            search = patterns.plan(self.study, name, who, next(measured, None))
            drawing = DrawPatterns(
                formats=config.figures.formats,
                grouping=comparison.grouping,
                compared=[comparison.reference, *comparison.directions],
                atlases=maps.Atlases(named=config.atlases if config.images else {}),
            )
            self.add(name, drawing, self.add(name, search, *rank.after))
        if comparison.voxels:
            found = [job.order.maps for job in self.jobs if isinstance(job.order, Volumes)]
            tested = self.add(name, voxels.plan(self.study, name, who, *found), *rank.after)
            alike = boxplots.model_dump() | {"reference": comparison.reference}
            self.add(name, DrawClusters.model_validate(alike), tested)

    def _plan_planning(self) -> None:
        """One job for each comparison's reference group or, with no comparison, for everyone."""
        config = self.study.config
        order = PlanStudy(settings=config.planning, formats=config.figures.formats)
        for job in self.of("rank"):
            rank = cast(Rank, job.order)
            own = {"compared": rank.compared, "reference": rank.settings.reference}
            self.add(job.name, order.model_copy(update=own), *job.after)
        if self.of("normalise") and not config.comparisons:
            self.add("everyone", order, *self.of("normalise"))
