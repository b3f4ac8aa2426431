"""Subsets of a group who share a pattern across regions. docs/patterns.md has the method."""
