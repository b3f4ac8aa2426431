"""From statistics to p-values and ranks, by permutation."""
