rule run_simulation:
    """Each scenario's detection figures and plots."""
    input:
        order=order("simulate/all"),
    output:
        auc=out("simulation/auc.tsv", beside=["simulation/*/*"]),
        fdr=out("simulation/fdr.tsv"),
    log:
        out("logs/simulate/all.log"),
    threads: 8
    resources:
        mem_mb=scaled(2000),
        runtime=scaled(120),
    shell:
        RUN_STAGE
