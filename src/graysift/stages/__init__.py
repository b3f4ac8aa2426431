"""One module a rule: its typed order, how that is planned from a study, and how it is run.

Planning happens whenever Snakemake starts, so numerical libraries are imported only to run.
"""
