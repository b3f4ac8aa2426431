"""Read one batch of maps."""

import hashlib
from collections.abc import Iterator, Sequence

from graysift.stages.job import Job
from graysift.stages.maps import Maps


class Extract(Maps):
    doing = "Read maps"

    def run(self, job: Job) -> None:
        from graysift.imaging.extraction import measure_scans

        scans = [self.scan(job, person) for person in self.scans]
        measured = measure_scans(scans, self.atlases.sources(job), self.settings)
        measured.save(job.create(f".graysift/batches/{job.name}.npz"))


def plan(maps: Maps, batch_size: int) -> dict[str, Extract]:
    return {
        name: Extract(
            settings=maps.settings,
            atlases=maps.atlases,
            scans={person: maps.scans[person] for person in batch},
        )
        for name, batch in _batches(sorted(maps.scans), batch_size)
    }


def _batches(people: Sequence[str], size: int) -> Iterator[tuple[str, list[str]]]:
    """Halve by successive bits of each ID's hash until the parts are small enough.

    A new person then joins or splits one batch and leaves the rest as they were. The first halvings
    go down to 128, to fill the cores; later ones stop sooner, since each job costs a start-up.
    """
    bits = {p: int.from_bytes(hashlib.blake2b(p.encode(), digest_size=8).digest()) for p in people}

    def split(name: str, members: list[str], depth: int) -> Iterator[tuple[str, list[str]]]:
        if len(members) > min(size, max(128, 16 << depth)):
            for bit in (0, 1):
                half = [person for person in members if bits[person] >> depth & 1 == bit]
                yield from split(f"{name}{bit}", half, depth + 1)
        elif members:
            yield name, members

    return split("b", list(people), 0)
