"""Find the patterns of one comparison, and score its people with those of another study."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError, some
from graysift.outliers.settings import Contrast
from graysift.stages.cohort import Measuring
from graysift.stages.compared import Compared, naming_the_comparison
from graysift.stages.job import Job, Order
from graysift.stages.quality import site_column
from graysift.study.labels import predictor

if TYPE_CHECKING:
    from pandas import DataFrame

    from graysift.outliers.patterns.result import Patterns
    from graysift.outliers.patterns.saved import SavedPatterns
    from graysift.study.study import Study

Columns = dict[str, list[float | str | None]]
LIKENESS_TO_OTHERS = "cohort_r"
"""The column of qc/scans.tsv that stands for a map's quality. The count of extreme regions cannot:
a pattern's people have more of those by definition."""


class FindPatterns(Order):
    """The columns are those of `compared.people`."""

    doing = "Searched for patterns"
    compared: Compared
    settings: Contrast
    traits: Columns
    quality: Columns
    sites: Columns
    score: str | None

    def files(self) -> Iterable[str]:
        return filter(None, [self.score])

    def check(self, job: Job) -> None:
        if self.score:
            from graysift.outliers.patterns.saved import load_patterns

            load_patterns(job.outside(self.score))

    def run(self, job: Job) -> None:
        from graysift.outliers.comparison import prepare
        from graysift.outliers.patterns.finding import UnsearchableError
        from graysift.stages.tsv import Matrix

        values = Matrix.read(job.output / "volumes/normalised.tsv").frame()
        arguments = self.compared.arguments(job, values.index) | dict(self.settings)
        found = None
        with naming_the_comparison(job):
            if self.score:
                _replicate(job, self.score, values, arguments)
            # Only those who take part are kept, so that a biobank is not held twice.
            who = {name: arguments[name] for name in ("covariates", "blocks", "where", "as_given")}
            values = prepare(values, arguments["groups"], self.settings, **who).raw
            try:
                found = self._search(job, values, arguments)
            except UnsearchableError as reason:
                job.notes.append(f"{job.name}: there was no search for patterns. {reason}")
        _write(job, found)

    def _search(self, job: Job, values: "DataFrame", arguments: dict[str, Any]) -> "Patterns":
        import pandas as pd

        from graysift.outliers.patterns.finding import UnsearchableError, find_patterns
        from graysift.stages.tsv import read_tsv

        if not self.settings.permutations:
            raise UnsearchableError("It needs permutations.")
        people = self.compared.people
        scans = read_tsv(job.output / "qc/scans.tsv").set_index("participant_id")
        likeness = scans.filter([LIKENESS_TO_OTHERS]).dropna(axis=1, how="all")
        return find_patterns(
            values,
            **arguments,
            traits=pd.DataFrame(self.traits, people),
            quality=likeness.join(pd.DataFrame(self.quality, people), rsuffix="_given"),
            sites=pd.DataFrame(self.sites, people).iloc[:, 0] if self.sites else None,
            threads=job.threads,
        )


def _write(job: Job, found: "Patterns | None") -> None:
    from graysift.outliers.patterns import holdout, tables, traits
    from graysift.stages.tsv import Matrix, write_tsv

    headers = {
        "patterns": tables.PATTERNS,
        "regions": tables.REGIONS,
        "people": tables.PEOPLE,
        "traits": traits.COLUMNS,
        "blocks": holdout.COLUMNS,
    }
    for name, header in headers.items():
        table = getattr(found, name) if found else dict.fromkeys(header, ())
        write_tsv(job.create(f"patterns/{job.name}/{name}.tsv"), table)
    for_figures = job.create(f".graysift/patterns/{job.name}.tsv")
    if not found:
        for_figures.touch()
        return
    found.save(job.create(f"patterns/{job.name}/patterns.json"))
    drawn = found.deviations[
        found.regions.groupby("pattern").head(tables.MOST_DRAWN)["region"].unique()
    ]
    Matrix(list(drawn.index), list(drawn.columns), drawn.to_numpy().round(3)).write(for_figures)


def _replicate(job: Job, path: str, values: "DataFrame", arguments: dict[str, Any]) -> None:
    """Score the compared people, and test the scores as if each were a region."""
    from graysift.outliers.patterns.saved import load_patterns
    from graysift.outliers.ranking import rank_regions
    from graysift.stages.tsv import write_tsv

    saved, groups = load_patterns(job.outside(path)), arguments["groups"]
    reference = arguments["reference"]
    compared = arguments["where"] & groups.isin([reference, *arguments["directions"]])
    try:
        scores = saved.score(
            values[compared],
            arguments["covariates"],
            arguments["blocks"],
            reference=groups == reference,
            as_given=True,
        )
    except InputError as error:
        raise InputError(f"the people cannot be scored with {path}. {error}") from None
    upwards: dict[str, Any] = {"directions": dict.fromkeys(arguments["directions"], "up")}
    tested = rank_regions(scores, **arguments | upwards, methods=["mixture"], threads=job.threads)
    table = _replication(saved, tested.regions)
    write_tsv(job.create(f"patterns/{job.name}/replication.tsv"), table)
    if missed := list(table["pattern"][~table["finding"]]):
        job.notes.append(f"{job.name}: these patterns of {path} were not found: {some(missed)}.")
    long = scores.unstack().rename("score").reset_index()
    long.insert(2, "group", groups[long["participant_id"]].array)
    write_tsv(job.create(f"patterns/{job.name}/scores.tsv"), long)


def _replication(saved: "SavedPatterns", tested: "DataFrame") -> "DataFrame":
    """Each saved pattern's leading region, and the test of its score."""
    import pandas as pd

    shifts = pd.DataFrame({each.pattern: each.shifts for each in saved.patterns}).abs()
    places = {"region": shifts.idxmax(), "n_regions": (shifts >= shifts.max() / 3).sum()}
    results = tested.set_index("region").rename(
        columns={"verdict_group": "group", "shift": "score_shift"}
    )
    columns = ["group", "p_fwer", "p_fwer_unflagged", "finding", "verdict", "share", "score_shift"]
    return pd.DataFrame(places).join(results[columns]).reset_index(names="pattern")


def plan(study: "Study", name: str, compared: Compared, cohort: Measuring | None) -> FindPatterns:
    comparison, table = study.config.comparisons[name], study.participants
    options, key = comparison.pattern_options, f"comparisons.{name}.patterns"
    with study.blaming(f"{key}.traits"):
        traits = {c: predictor(table, c, c in comparison.categorical) for c in options.traits}
    if options.score and not study.path(options.score).is_file():
        raise study.error(f"{key}.score", f"there is no file {options.score}.")
    # The checks report any fault in these columns, and one that they accept must not stop the run.
    sites: Columns = {}
    quality: Columns = {}
    for columns, column in (
        (sites, site_column(study)),
        *((quality, rating) for rating in study.config.quality.pass_if),
    ):
        with suppress(InputError):
            columns |= {column: predictor(table, column, columns is sites)} if column else {}
    if cohort and cohort.quality.holes:
        holes = dict(zip(cohort.people, cohort.quality.holes, strict=True))
        quality["surface holes"] = [holes.get(person) for person in study.ids]
    return FindPatterns(
        compared=compared,
        settings=Contrast.checked(**{k: getattr(comparison, k) for k in Contrast.model_fields}),
        traits=traits,
        quality=quality,
        sites=sites,
        score=options.score,
    )
