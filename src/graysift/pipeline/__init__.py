"""What Snakemake needs of graysift: each job's order, and results that are never lost."""
