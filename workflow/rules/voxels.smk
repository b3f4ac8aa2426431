rule rank_voxels:
    """Test every voxel for one comparison. The order knows each map by its content."""
    input:
        order=order("voxels/{comparison}"),
        scans=out("qc/scans.tsv"),
        groups=groups_of_comparison,
    output:
        clusters=report(out("voxels/{comparison}/clusters.tsv"), category="Voxels"),
        cluster_regions=out("voxels/{comparison}/cluster_regions.tsv"),
        people=out("voxels/{comparison}/people.tsv"),
        tests=out("voxels/{comparison}/tests.tsv"),
        left_out=out("voxels/{comparison}/left_out.tsv"),
        about=out("voxels/{comparison}/about.json"),
        mask=out("voxels/{comparison}/mask.nii.gz", beside=["voxels/{comparison}/*_*.nii.gz"]),
        shapes=out(".graysift/clusters/{comparison}.npz"),
    log:
        out("logs/voxels/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("voxels"),
    threads: 8
    resources:
        mem_mb=scaled(1500, 4500),
        runtime=scaled(30, 60),
    shell:
        RUN_STAGE


rule draw_clusters:
    """Each cluster on the anatomical template, beside its boxplot."""
    input:
        order=order("voxel_plots/{comparison}"),
        clusters=out("voxels/{comparison}/clusters.tsv"),
        people=out("voxels/{comparison}/people.tsv"),
        shapes=out(".graysift/clusters/{comparison}.npz"),
        groups=group_list_of_comparison,
        regions=out("volumes/regions.tsv"),
    output:
        listing=out("figures/{comparison}/clusters.tsv", beside=["figures/{comparison}/voxels/*"]),
    log:
        out("logs/voxel_plots/{comparison}.log"),
    wildcard_constraints:
        comparison=names_of("voxel_plots"),
    resources:
        mem_mb=scaled(1000, 30),
        runtime=scaled(10, 1),
    shell:
        RUN_STAGE
