rule read_maps:
    """Measure and check one batch of maps."""
    input:
        order=order("extract/{batch}"),
    output:
        measurements=out(".graysift/batches/{batch}.npz"),
    log:
        out("logs/extract/{batch}.log"),
    wildcard_constraints:
        batch=names_of("extract"),
    resources:
        mem_mb=scaled(2000),
        runtime=scaled(60),
    shell:
        RUN_STAGE


if session.names("measures"):

    rule read_measures:
        """Join and check ready-made regional tables."""
        input:
            order=order("measures/all"),
        output:
            volumes=out("volumes/volumes.tsv"),
            regions=out("volumes/regions.tsv"),
            steps=out("volumes/steps.json"),
            scans=out("qc/scans.tsv"),
        log:
            out("logs/measures/all.log"),
        resources:
            mem_mb=scaled(600, 35),
            runtime=scaled(10, 0.2),
        shell:
            RUN_STAGE

else:

    rule gather_volumes:
        """Check the scans as a cohort, and join the batches."""
        input:
            order=order("volumes/all"),
            batches=each("extract", *rules.read_maps.output),
        output:
            volumes=out("volumes/volumes.tsv"),
            regions=out("volumes/regions.tsv"),
            steps=out("volumes/steps.json"),
            voxel_counts=out("volumes/voxel_counts.tsv"),
            scans=out("qc/scans.tsv", beside=["qc/overlays/*"]),
        log:
            out("logs/volumes/all.log"),
        resources:
            mem_mb=scaled(800, 30),
            runtime=scaled(15, 2),
        shell:
            RUN_STAGE


rule correct_for_icv:
    """Take head size out of the volumes."""
    input:
        order=order("normalise/all"),
        volumes=out("volumes/volumes.tsv"),
        regions=out("volumes/regions.tsv"),
        scans=out("qc/scans.tsv"),
    output:
        normalised=out("volumes/normalised.tsv"),
    log:
        out("logs/normalise/all.log"),
    resources:
        mem_mb=scaled(500, 30),
        runtime=scaled(10, 0.2),
    shell:
        RUN_STAGE
