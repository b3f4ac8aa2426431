"""Covariates and blocks as the terms of a regression, laid down by the reference people."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graysift.errors import InputError, some
from graysift.outliers.adjustment.covariates import MOST_LEVELS

KNOTS = 6
FEWEST_VALUES, FEWEST_PEOPLE = 4, 15
"""With fewer people, or fewer different values, a numeric covariate gets a straight line."""
FEWEST_BLOCKS = 5
"""Fewer blocks than this say too little of how a new one may differ."""


class Rows(NamedTuple):
    """Some people's part of the design."""

    straight: np.ndarray  # people × terms: the intercept, slopes and categories; NaN if unknown
    curved: np.ndarray  # people × terms, which are shrunk towards zero
    block: np.ndarray  # below `blocks`
    blocks: int  # the last is for every block that the reference people lack

    @property
    def terms(self) -> np.ndarray:
        return np.hstack([self.straight, self.curved])

    def take(self, people: np.ndarray | slice) -> "Rows":
        return Rows(self.straight[people], self.curved[people], self.block[people], self.blocks)


class Curve:
    """A natural cubic spline in one covariate, which goes on straight beyond the outer knots.

    It is Σ aₖ|x − knotₖ|³ with Σ aₖ = Σ aₖ·knotₖ = 0. The terms are rotated so that the sum of
    their squared coefficients is its roughness, ∫f″².
    """

    def __init__(self, numbers: np.ndarray) -> None:
        distinct = np.unique(numbers)
        self.low, self.high = distinct[0], distinct[-1]
        self._mean, self._sd = numbers.mean(), numbers.std()
        bends = len(distinct) >= FEWEST_VALUES and len(numbers) >= FEWEST_PEOPLE
        knots = min(KNOTS, len(distinct)) if bends else 2
        self._knots = self._scaled(np.quantile(distinct, np.linspace(0, 1, knots)))
        line = np.column_stack([np.ones(knots), self._knots])
        free = np.linalg.svd(line)[0][:, 2:]
        roughness, rotation = np.linalg.eigh(free.T @ self._cubes(self._knots) @ free)
        size = np.sqrt(roughness.sum() / knots)
        self._weights = free @ rotation / np.sqrt(roughness) / size

    def _scaled(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self._mean) / self._sd

    def _cubes(self, x: np.ndarray) -> np.ndarray:
        return np.abs(x[:, None] - self._knots) ** 3

    def terms(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The straight term and the curved ones."""
        x = self._scaled(numbers)
        return x[:, None], self._cubes(x) @ self._weights


class Design:
    """The curves, categories and blocks of the reference people, who have no missing covariate."""

    def __init__(self, covariates: pd.DataFrame | None, blocks: pd.Series | None) -> None:
        self.curves: dict[object, Curve] = {}
        self.categories: dict[object, pd.Index] = {}
        self.blocks = None if blocks is None else _levels(blocks)
        for name, column in () if covariates is None else covariates.items():
            levels = _levels(column)
            if pd.api.types.is_numeric_dtype(column) and len(levels) > 1:
                self.curves[name] = Curve(column.to_numpy(dtype=float))
            elif len(levels) > MOST_LEVELS:
                raise InputError(
                    f"covariates: `{name}` is not numeric and has {len(levels):,} different values "
                    f"({some(list(levels), 4)}). If it names sites or families, use `blocks`."
                )
            else:
                self.categories[name] = levels

    def rows(self, covariates: pd.DataFrame | None, blocks: pd.Series | None, people: int) -> Rows:
        straight, curved = [np.ones((people, 1))], [np.empty((people, 0))]
        for name, curve in self.curves.items():
            line, bends = curve.terms(_numbers(covariates, name))
            straight.append(line)
            curved.append(bends)
        for name, levels in self.categories.items():
            level = _codes(levels, _column(covariates, name))
            straight.append(level[:, None] == np.arange(1, len(levels)))
            straight[0][level < 0] = np.nan
        if self.blocks is None or blocks is None:
            block, count = np.zeros(people, dtype=np.intp), 2
        else:
            count = len(self.blocks) + 1
            block = _codes(self.blocks, blocks) % count
            if len(self.blocks) < FEWEST_BLOCKS:
                straight[0][block == count - 1] = np.nan
        return Rows(np.hstack(straight), np.hstack(curved), block, count)

    def outside(self, covariates: pd.DataFrame | None, blocks: pd.Series | None) -> pd.DataFrame:
        """A row for each person and covariate in which no reference person is like them."""
        found = []
        for name, curve in self.curves.items():
            column = _column(covariates, name)
            found.append((column[column < curve.low], "below the reference group's range"))
            found.append((column[column > curve.high], "above the reference group's range"))
        for name, levels in self.categories.items():
            column = _column(covariates, name).dropna()
            found.append((column[_codes(levels, column) < 0], "not in the reference group"))
        if self.blocks is not None and blocks is not None:
            named = blocks.dropna().rename("block" if blocks.name is None else blocks.name)
            found.append((named[_codes(self.blocks, named) < 0], "not in the reference group"))
        return pd.DataFrame(
            [(who, cells.name, cell, why) for cells, why in found for who, cell in cells.items()],
            columns=["participant_id", "covariate", "value", "reason"],
        )


def _levels(column: pd.Series) -> pd.Index:
    return pd.Index(column.astype(object).unique(), dtype=object)


def _codes(levels: pd.Index, column: pd.Series) -> np.ndarray:
    """Each person's place in `levels`; −1 if they have none."""
    return levels.get_indexer(pd.Index(column.astype(object), dtype=object))


def _column(covariates: pd.DataFrame | None, name: object) -> pd.Series:
    if covariates is None or name not in covariates:
        raise InputError(f"covariates: the model was fitted with `{name}`. Give that column too.")
    return covariates[name]


def _numbers(covariates: pd.DataFrame | None, name: object) -> np.ndarray:
    column = _column(covariates, name)
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(
            f"covariates: `{name}` was a number in the reference group, and is not here. "
            "Remove the text from it."
        )
    return column.to_numpy(dtype=float, na_value=np.nan)
