"""A matplotlib figure that a notebook displays."""

from io import BytesIO

from matplotlib import figure


class Figure(figure.Figure):
    """pyplot does not know of it, so it needs no screen, and is freed like any other object."""

    def png(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png", dpi="figure")
        return picture.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # The width keeps a figure of print resolution at a readable size.
        return self.png(), {"width": round(130 * self.get_figwidth())}
