"""Draw each significant pattern of one comparison: its people, and its regions on the brain."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from graysift.outliers.methods import ALPHA
from graysift.stages.job import Job, Order
from graysift.stages.maps import Atlases

if TYPE_CHECKING:
    from graysift.report.figure import Figure


class DrawPatterns(Order):
    doing = "Drew patterns"
    formats: Sequence[str]
    grouping: str
    compared: list[str]
    """The reference first."""
    atlases: Atlases

    def files(self) -> Iterable[str]:
        return self.atlases.files()

    def run(self, job: Job) -> None:
        from graysift.stages.tsv import write_tsv

        listing: dict[str, list[Any]] = {"pattern": [], "file": []}
        for number, kind, figure in self._figures(job):
            stem = f"patterns/pattern_{number}_{kind}"
            for ending in self.formats:
                figure.save(job.create(f"figures/{job.name}/{stem}.{ending}"))
            figure.clear()  # The next can have its memory, long before the collector comes.
            listing["pattern"].append(number)
            listing["file"].append(f"{stem}.png")
        write_tsv(job.create(f"figures/{job.name}/patterns.tsv"), listing)

    def _figures(self, job: Job) -> Iterator[tuple[int, str, "Figure"]]:
        from graysift.report.pattern_figure import pattern_brain, pattern_figure
        from graysift.stages.colours import colours_of
        from graysift.stages.tsv import Matrix, read_tsv

        patterns, regions, people = (
            read_tsv(job.output / f"patterns/{job.name}/{name}.tsv")
            for name in ("patterns", "regions", "people")
        )
        if not (significant := patterns[patterns["p_fwer"] <= ALPHA].to_dict("records")):
            return
        deviations = Matrix.read(job.output / f".graysift/patterns/{job.name}.tsv").frame()
        colours = colours_of(job.output, self.grouping, self.compared[0])
        shown = {group: colours[group] for group in self.compared}
        for pattern in significant:
            number = pattern["pattern"]
            its_regions, its_people = (t[t["pattern"] == number] for t in (regions, people))
            yield (
                number,
                "people",
                pattern_figure(pattern, its_regions, its_people, deviations, shown),
            )
            if brain := pattern_brain(pattern, its_regions, self.atlases.sources(job)):
                yield number, "brain", brain
