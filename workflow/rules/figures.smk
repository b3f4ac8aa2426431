rule draw_boxplots:
    """One figure a region, and their list."""
    input:
        order=order("boxplots/{comparison}"),
        sample=out(".graysift/samples/{comparison}.npz"),
        groups=group_list_of_comparison,
        ranked=out("rankings/{comparison}/regions.tsv"),
        regions=out("volumes/regions.tsv"),
    output:
        listing=out("figures/{comparison}/boxplots.tsv", beside=["figures/{comparison}/boxplots/*"]),
    log:
        out("logs/boxplots/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("boxplots"),
    # Nothing waits for these, so they go last, beside the report.
    priority: -2
    resources:
        mem_mb=scaled(800, 30),
        runtime=scaled(20, 1),
    shell:
        RUN_STAGE


rule draw_trajectories:
    """The curves, each person's line, and BIC by number of groups."""
    input:
        order=order("trajectory_plots/{grouping}"),
        assignments=out("groups/{grouping}/assignments.tsv"),
        groups=out("groups/{grouping}/groups.tsv"),
        models=out("groups/{grouping}/models.tsv"),
        curves=out("groups/{grouping}/curves.tsv"),
        visits=out("groups/{grouping}/visits.tsv"),
        fit=out("groups/{grouping}/fit.json"),
    output:
        curves=report(out("figures/trajectories/{grouping}/curves.png"), category="Trajectories"),
        people=out(
            "figures/trajectories/{grouping}/people.png",
            beside=["figures/trajectories/{grouping}/*"],
        ),
    log:
        out("logs/trajectory_plots/{grouping}.log"),
    wildcard_constraints:
        grouping=names_of("trajectory_plots"),
    # It fills the wait for the last batch of maps.
    priority: -1
    resources:
        mem_mb=scaled(800, 5),
        runtime=scaled(10, 0.1),
    shell:
        RUN_STAGE
