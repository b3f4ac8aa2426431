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
        "ls {output:q} 2>&1 >/dev/null | tee {log:q} >&2"
