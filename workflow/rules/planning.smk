rule plan_study:
    """Family-wise power against sample size, from a comparison's reference group."""
    input:
        order=order("planning/{comparison}"),
        normalised=out("volumes/normalised.tsv"),
        scans=out("qc/scans.tsv"),
        groups=groups_if_compared,
    output:
        power=out("planning/{comparison}/power.tsv", beside=["planning/{comparison}/power.*"]),
    log:
        out("logs/planning/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("planning"),
    resources:
        mem_mb=scaled(1500, 10),
        runtime=scaled(120),
    shell:
        RUN_STAGE
