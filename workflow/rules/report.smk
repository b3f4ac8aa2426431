rule write_report:
    """The report, the brain maps, the findings in a few lines, and what each column holds."""
    input:
        order=order("report/all"),
        volumes=each(
            "normalise", out("qc/scans.tsv"), out("volumes/regions.tsv"), out("volumes/steps.json")
        ),
        column_groups=each("column_groups", *rules.group_by_column.output),
        trajectories=each("trajectories", *rules.fit_trajectories.output),
        curves=each("trajectory_plots", *rules.draw_trajectories.output),
        rankings=each("rank", *rules.rank_regions.output),
        patterns=each("patterns", *rules.find_patterns.output),
        pattern_plots=each("pattern_plots", *rules.draw_patterns.output),
        voxels=each("voxels", *rules.rank_voxels.output),
        clusters=each("voxel_plots", *rules.draw_clusters.output),
    output:
        report=report(
            out(
                "report.html",
                beside=["maps/*.nii.gz", "figures/*/brain_maps.*", "figures/*/findings/*"],
            ),
            category="Report",
        ),
        summary=out("summary.txt"),
        methods=out("methods.txt"),
        columns=out("columns.tsv"),
    log:
        out("logs/report/all.log"),
    resources:
        mem_mb=scaled(1200, 20),
        runtime=scaled(15, 0.5),
    shell:
        RUN_STAGE


rule save_settings:
    """The config with every default filled in."""
    input:
        order=order("settings/all"),
    output:
        settings=out("config.resolved.yaml"),
    log:
        out("logs/settings/all.log"),
    localrule: True
    resources:
        mem_mb=scaled(300),
        runtime=scaled(5),
    shell:
        RUN_STAGE
