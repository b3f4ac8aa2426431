rule fit_trajectories:
    """Fit one trajectory model. It goes early, since it is quick and may refuse its data."""
    input:
        order=order("trajectories/{grouping}"),
    output:
        assignments=out("groups/{grouping}/assignments.tsv"),
        groups=out("groups/{grouping}/groups.tsv"),
        left_out=out("groups/{grouping}/left_out.tsv"),
        coefficients=out("groups/{grouping}/coefficients.tsv"),
        models=out("groups/{grouping}/models.tsv"),
        curves=out("groups/{grouping}/curves.tsv"),
        visits=out("groups/{grouping}/visits.tsv"),
        fit=out("groups/{grouping}/fit.json"),
    log:
        out("logs/trajectories/{grouping}.log"),
    wildcard_constraints:
        grouping=names_of("trajectories"),
    priority: 1
    # The other half read maps or tables meanwhile.
    threads: session.half_of_cores(most=4)
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(20, 1),
    shell:
        RUN_STAGE


rule group_by_column:
    """Groups from a column of the participants table."""
    input:
        order=order("column_groups/{grouping}"),
    output:
        assignments=out("groups/{grouping}/assignments.tsv"),
        groups=out("groups/{grouping}/groups.tsv"),
        left_out=out("groups/{grouping}/left_out.tsv"),
    log:
        out("logs/column_groups/{grouping}.log"),
    wildcard_constraints:
        grouping=names_of("column_groups"),
    localrule: True
    resources:
        mem_mb=scaled(300, 2),
        runtime=scaled(5),
    shell:
        RUN_STAGE
