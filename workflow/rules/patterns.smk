rule find_patterns:
    """Find the subsets who share a pattern across regions, for one comparison."""
    input:
        order=order("patterns/{comparison}"),
        normalised=out("volumes/normalised.tsv"),
        scans=out("qc/scans.tsv"),
        groups=groups_of_comparison,
    output:
        patterns=report(
            out(
                "patterns/{comparison}/patterns.tsv",
                beside=[
                    "patterns/{comparison}/patterns.json",
                    "patterns/{comparison}/scores.tsv",
                    "patterns/{comparison}/replication.tsv",
                ],
            ),
            category="Patterns",
        ),
        regions=out("patterns/{comparison}/regions.tsv"),
        people=out("patterns/{comparison}/people.tsv"),
        traits=out("patterns/{comparison}/traits.tsv"),
        blocks=out("patterns/{comparison}/blocks.tsv"),
        deviations=out(".graysift/patterns/{comparison}.tsv"),
    log:
        out("logs/patterns/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("patterns"),
    # In a small cohort little of the search is shared out, and a held core would stand idle.
    threads: session.share_of_cores(1 if session.outline["people"] > 3000 else 2)
    resources:
        mem_mb=scaled(1000, 40),
        runtime=scaled(30, 5),
    shell:
        RUN_STAGE


rule draw_patterns:
    """Each significant pattern's people, and its regions on the brain."""
    input:
        order=order("pattern_plots/{comparison}"),
        patterns=out("patterns/{comparison}/patterns.tsv"),
        regions=out("patterns/{comparison}/regions.tsv"),
        people=out("patterns/{comparison}/people.tsv"),
        deviations=out(".graysift/patterns/{comparison}.tsv"),
        groups=group_list_of_comparison,
    output:
        listing=out(
            "figures/{comparison}/patterns.tsv", beside=["figures/{comparison}/patterns/*"]
        ),
    log:
        out("logs/pattern_plots/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("pattern_plots"),
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(10, 1),
    shell:
        RUN_STAGE
