"""PNG files, unfiltered and packed by ISA-L. Pillow's encoder takes longer than the drawing."""

import struct

import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PALETTE, _RGBA = 3, 6


def encode(pixels: np.ndarray, dpi: float = 72, palette: bytes = b"") -> bytes:
    """From rows × columns × RGBA, or from rows × columns of places in an RGB `palette`."""
    height, width = pixels.shape[:2]
    rows = np.empty((height, 1 + pixels[0].size), np.uint8)
    rows[:, 0], rows[:, 1:] = 0, pixels.reshape(height, -1)
    per_metre = round(dpi / 0.0254)
    chunks = [
        b"IHDR" + struct.pack(">2I5B", width, height, 8, _PALETTE if palette else _RGBA, 0, 0, 0),
        b"pHYs" + struct.pack(">2IB", per_metre, per_metre, 1),
        *([b"PLTE" + palette] if palette else []),
        b"IDAT" + isal_zlib.compress(rows.data, 2),
        b"IEND",
    ]
    return _SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk))
        for chunk in chunks
    )


def decode(png: bytes) -> np.ndarray:
    """The RGBA pixels that `encode` was given. It reads no other PNG."""
    width, height = struct.unpack_from(">2I", png, png.index(b"IHDR") + 4)
    size = height * (1 + 4 * width)
    rows = isal_zlib.decompress(png[png.index(b"IDAT") + 4 : -16], bufsize=size)
    return np.frombuffer(rows, np.uint8).reshape(height, -1)[:, 1:].reshape(height, width, 4)
