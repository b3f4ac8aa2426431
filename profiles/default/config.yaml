# Snakemake applies this profile by itself, since it lies beside the Snakefile.

# graysift locks the output folder, with a lock that a killed run does not leave behind.
nolock: true
rerun-incomplete: true
# Each job's order already covers its settings, its inputs and its code.
rerun-triggers: mtime
# The default scheduler starts a solver each time that a job ends.
scheduler: greedy
