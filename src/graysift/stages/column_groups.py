"""Groups from a column of the participants table."""

from collections import Counter
from typing import TYPE_CHECKING

from graysift.stages.job import Job, Order

if TYPE_CHECKING:
    from graysift.study.config import Grouping
    from graysift.study.study import Study


class GroupByColumn(Order):
    doing = "Grouped people"
    members: dict[str, str | None]
    definitions: dict[str, str]

    @property
    def groups(self) -> list[str]:
        return list(self.definitions)

    def run(self, job: Job) -> None:
        from graysift.stages.tsv import write_tsv

        members, definitions = self.members, self.definitions
        grouped = {person: group for person, group in members.items() if group is not None}
        left_out = [person for person in members if person not in grouped]
        sizes = Counter(grouped.values())
        tables = {
            "assignments": {"participant_id": list(grouped), "group": list(grouped.values())},
            "groups": {
                "group": list(definitions),
                "n": [sizes[group] for group in definitions],
                "definition": list(definitions.values()),
            },
            "left_out": {
                "participant_id": left_out,
                "reason": ["the value is missing or in no level"] * len(left_out),
            },
        }
        for name, table in tables.items():
            write_tsv(job.create(f"groups/{job.name}/{name}.tsv"), table)


def plan(study: "Study", name: str, grouping: "Grouping") -> GroupByColumn:
    from graysift.study.groupings import column_groups

    found = column_groups(study, name, grouping)
    members = dict(zip(study.ids, found.members, strict=True))
    return GroupByColumn(members=members, definitions=found.definitions)
