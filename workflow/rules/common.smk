"""What the rules share. docs/architecture.md says what an order is."""

import re

out, scaled, RUN_STAGE = session.out, session.scaled, session.command


def order(job):
    return session.path(f".graysift/orders/{job}.json")


def each(stage, *patterns):
    """The files for every batch, grouping or comparison that `stage` has a job for."""
    return [
        re.sub(r"\{\w+(,.*)?\}", name, pattern)
        for name in session.names(stage)
        for pattern in patterns
    ]


def names_of(stage):
    return "|".join(map(re.escape, session.names(stage))) or "(?!)"


def groups_of_comparison(wildcards):
    grouping = session.outline["groupings"][wildcards.comparison]
    return session.path(f"groups/{grouping}/assignments.tsv")


def groups_if_compared(wildcards):
    compared = wildcards.comparison in session.outline["groupings"]
    return groups_of_comparison(wildcards) if compared else []


def group_list_of_comparison(wildcards):
    grouping = session.outline["groupings"][wildcards.comparison]
    return session.path(f"groups/{grouping}/groups.tsv")


onsuccess:
    session.finish(succeeded=True)


onerror:
    session.finish(succeeded=False)
