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
        from graysift.stages.tsv import read_tsv, write_tsv

        patterns = read_tsv(job.output / f"patterns/{job.name}/patterns.tsv").to_dict("records")
        listing: dict[str, list[Any]] = {"pattern": [], "file": []}
        for pattern in (each for each in patterns if each["p_fwer"] <= ALPHA):
            for kind, figure in self._figures(job, pattern):
                stem = f"patterns/pattern_{pattern['pattern']}_{kind}"
                for ending in self.formats:
                    figure.savefig(job.create(f"figures/{job.name}/{stem}.{ending}"))
                listing["pattern"].append(pattern["pattern"])
                listing["file"].append(f"{stem}.png")
        write_tsv(job.create(f"figures/{job.name}/patterns.tsv"), listing)

    def _figures(self, job: Job, pattern: dict[Any, Any]) -> Iterator[tuple[str, "Figure"]]:
        from graysift.report.pattern_figure import pattern_brain, pattern_figure
        from graysift.stages.colours import colours_of
        from graysift.stages.tsv import Matrix, read_tsv

        regions, people = (
            read_tsv(job.output / f"patterns/{job.name}/{name}.tsv").query(
                f"pattern == {pattern['pattern']}"
            )
            for name in ("regions", "people")
        )
        deviations = Matrix.read(job.output / f".graysift/patterns/{job.name}.tsv").frame()
        colours = colours_of(job.output, self.grouping, self.compared[0])
        shown = {group: colours[group] for group in self.compared}
        yield "people", pattern_figure(pattern, regions, people, deviations, shown)
        if brain := pattern_brain(pattern, regions, self.atlases.sources(job)):
            yield "brain", brain
