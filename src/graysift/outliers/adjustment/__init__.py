"""Covariates and blocks: their effect on the values, and on who may swap labels."""
