"""graysift: gray-matter maps → volumes → normalise ─┬→ rank → figures → report
                        visits, participants → groups ─┘

With no --configfile, this runs the synthetic demo study in config/config.yaml.
"""

from graysift.pipeline.session import Session

# There is no `configfile:` line, since Snakemake would merge the demo into the user's study.
session = Session(config, workflow)


include: "workflow/rules/common.smk"
include: "workflow/rules/volumes.smk"
include: "workflow/rules/groups.smk"
include: "workflow/rules/rank.smk"
include: "workflow/rules/patterns.smk"
include: "workflow/rules/voxels.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/planning.smk"
include: "workflow/rules/beside.smk"


# What users ask for by name. Each stage brings the earlier ones up to date too.
rule volumes:
    """Regional volumes and scan checks."""
    input:
        rules.save_settings.output,
        each("normalise", out("volumes/volumes.tsv")),


rule normalise:
    """Volumes corrected for head size."""
    input:
        rules.volumes.input,
        each("normalise", *rules.correct_for_icv.output),


rule groups:
    """Every grouping."""
    input:
        rules.save_settings.output,
        each("trajectories", *rules.fit_trajectories.output),
        each("column_groups", *rules.group_by_column.output),


rule rank:
    """Every comparison's ranked tables."""
    input:
        rules.normalise.input,
        rules.groups.input,
        each("rank", *rules.rank_regions.output),


rule patterns:
    """Every comparison's patterns across regions."""
    input:
        rules.normalise.input,
        rules.groups.input,
        each("patterns", *rules.find_patterns.output),


rule voxels:
    """Voxel maps and clusters, for the comparisons that ask for them."""
    input:
        rules.normalise.input,
        rules.groups.input,
        each("voxels", *rules.rank_voxels.output),


rule figures:
    """Boxplots and trajectory plots."""
    input:
        rules.rank.input,
        each("boxplots", *rules.draw_boxplots.output),
        each("trajectory_plots", *rules.draw_trajectories.output),
        each("pattern_plots", *rules.draw_patterns.output),
        each("voxel_plots", *rules.draw_clusters.output),


rule report:
    """report.html and the files beside it."""
    input:
        rules.figures.input,
        each("report", *rules.write_report.output),


rule all:
    """The whole study."""
    default_target: True
    input:
        rules.report.input,


rule simulate:
    """The simulation study of Pugh (2013). It runs only on request."""
    input:
        rules.save_settings.output,
        rules.run_simulation.output,


rule planning:
    """Family-wise power against sample size. It runs only on request."""
    input:
        rules.save_settings.output,
        each("planning", *rules.plan_study.output),


session.issue_orders()
