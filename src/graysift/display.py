"""How a result shows itself: as a few lines in a terminal, and as HTML in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_ROWS = 10


class Summary(NamedTuple):
    """All of it is plain text, and may hold a user's words."""

    title: str
    lines: Sequence[str] = ()
    table: "DataFrame | None" = None
    """Shown without its index, and cut after `MOST_ROWS` rows."""
    more: str = ""
    """Where to look next, such as the result's tables and plots."""


class Summarised:
    """A result that prints its `_summary`. Declare a dataclass of this kind with `repr=False`."""

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, lines, table, more = self._summary()
        shown, cut = _cells(table)
        rows = "" if shown is None else shown.to_string(index=False, max_colwidth=50)
        return "\n".join(filter(None, [title, *lines, rows, cut, more]))

    def _repr_html_(self) -> str:
        title, lines, table, more = self._summary()
        shown, cut = _cells(table)
        parts = [f"<p><strong>{escape(title)}</strong></p>"]
        parts += [f"<p>{escape(line)}</p>" for line in lines]
        parts += [] if shown is None else [shown.to_html(index=False, border=0, escape=True)]
        parts += [f"<p><small>{escape(line)}</small></p>" for line in (cut, more) if line]
        # These classes keep Jupyter from typesetting what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cells(table: "DataFrame | None") -> "tuple[DataFrame | None, str]":
    """The first rows as text, and a line that counts the others."""
    if table is None or table.empty:
        return None, ""
    head, others = table.head(MOST_ROWS).astype(object), len(table) - MOST_ROWS
    cells = head.map(_cell).mask(head.isna(), "")
    return cells, f"And {others:,} more." if others > 0 else ""


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
