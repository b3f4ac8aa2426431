rule file_beside:
    """A boxplot or the like, asked for by name. The job of the output beside it writes it."""
    input:
        lambda wildcards: session.output_beside(wildcards.file),
    output:
        update(session.path("{file}")),
    log:
        session.path(".graysift/asked/{file}.log"),
    wildcard_constraints:
        file=session.files_beside(),
    localrule: True
    shell:
        "test -e {output:q} || ! echo {output:q} is no result of this study. | tee {log:q} >&2"
