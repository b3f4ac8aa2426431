rule rank_regions:
    """Rank the regions for one comparison."""
    input:
        order=order("rank/{comparison}"),
        normalised=out("volumes/normalised.tsv"),
        scans=out("qc/scans.tsv"),
        groups=groups_of_comparison,
    output:
        regions=report(out("rankings/{comparison}/regions.tsv"), category="Rankings"),
        ranking=out("rankings/{comparison}/ranking.tsv"),
        effects=out("rankings/{comparison}/effects.tsv"),
        shift_functions=out("rankings/{comparison}/shift_functions.tsv"),
        outside_reference=out("rankings/{comparison}/outside_reference.tsv"),
        top_regions=out("rankings/{comparison}/top_regions.tsv"),
        top_regions_raw=out("rankings/{comparison}/top_regions_raw.tsv"),
        outliers=out("rankings/{comparison}/outliers.tsv"),
        left_out=out("rankings/{comparison}/left_out.tsv"),
        people=out("rankings/{comparison}/people.tsv"),
        screening=out("rankings/{comparison}/screening.tsv"),
        deviations=out(
            "rankings/{comparison}/deviations.tsv", beside=["rankings/{comparison}/adjusted.tsv"]
        ),
        sample=out(".graysift/samples/{comparison}.npz"),
    log:
        out("logs/rank/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("rank"),
    threads: session.share_of_cores(1)
    resources:
        mem_mb=scaled(1000, 35),
        runtime=scaled(30, 5),
    shell:
        RUN_STAGE
