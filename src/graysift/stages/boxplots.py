"""Draw one comparison's boxplots, a figure for each region, or for the best of very many."""

from collections.abc import Sequence

from graysift.stages.job import Job, Order, file_names

WIDE = 5_000
BEST_OF_WIDE = 200
"""A table of more than `WIDE` regions gets a figure for this many of its best."""


class DrawBoxplots(Order):
    doing = "Drew boxplots"
    formats: Sequence[str]
    grouping: str
    adjusted_for: list[str]
    icv_method: str

    def run(self, job: Job) -> None:
        from graysift.progress import track
        from graysift.report.boxplots import BoxplotFigure
        from graysift.report.wording import result_line
        from graysift.stages.colours import colours_of
        from graysift.stages.sample import load_sample, value_labels
        from graysift.stages.tsv import read_tsv, write_tsv

        sample = load_sample(job.output, job.name)
        results = read_tsv(job.output / f"rankings/{job.name}/regions.tsv").set_index("region")
        results = results.head(BEST_OF_WIDE) if len(results) > WIDE else results
        lines = {region: result_line(row) for region, row in results.to_dict("index").items()}
        units = value_labels(job.output, self.adjusted_for, self.icv_method)
        figure = BoxplotFigure(sample, colours_of(job.output, self.grouping, sample.groups[0]))
        places = {region: place for place, region in enumerate(sample.regions) if region in lines}
        names = file_names(list(places))
        for region, place in track(list(places.items()), f"Drawing {job.name}"):
            figure.show(place, lines[region], units[region])
            for ending in self.formats:
                figure.save(job.create(f"figures/{job.name}/boxplots/{names[region]}.{ending}"))
        index = {"region": list(names), "file": [f"boxplots/{name}.png" for name in names.values()]}
        write_tsv(job.create(f"figures/{job.name}/boxplots.tsv"), index)
