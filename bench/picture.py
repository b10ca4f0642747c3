"""Draws docs/images/packed.png: a real field, the same field from its store, and the error.

Run it as `python -m bench.picture`."""

import io
import tempfile
from pathlib import Path

import fieldpack as fp
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from .support import ROOT, field

#: Air temperature over Europe in K, from NCAR's geocat-datafiles, which is under Apache-2.0.
FIELD = "regional_tas_f32"
BOUND = 0.05
CODEC = "predictive"


def draw(original: np.ndarray, packed: np.ndarray, ratio: float) -> plt.Figure:
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 3.2), layout="compressed")
    low, high = np.percentile(original, [1, 99])
    scale = {"cmap": "RdYlBu_r", "vmin": low, "vmax": high}

    def draw_panel(panel: plt.Axes, title: str, values: np.ndarray, **colours: object):
        panel.set(title=title, xticks=[], yticks=[])
        return panel.imshow(values, origin="lower", interpolation="nearest", **colours)

    draw_panel(left, "Original", original, **scale)
    values = draw_panel(middle, f"Packed, {ratio:.0f} times smaller", packed, **scale)
    errors = draw_panel(right, "Error", packed - original, cmap="gray", vmin=-BOUND, vmax=BOUND)
    figure.colorbar(values, ax=middle, label="K", extend="both")
    figure.colorbar(errors, ax=right, label="K", ticks=[-BOUND, 0, BOUND])
    return figure


def save_with_palette(figure: plt.Figure, path: Path) -> None:
    """A palette makes the file much smaller."""
    full_colour = io.BytesIO()
    figure.savefig(full_colour, dpi=100, bbox_inches="tight")
    image = Image.open(full_colour).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    original = field(FIELD)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "field.zarr")
        report = fp.pack(original, store, abs=BOUND, codec=CODEC)
        packed = fp.open(store)["data"][...]
    save_with_palette(draw(original, packed, report.ratio), ROOT / "docs/images/packed.png")


if __name__ == "__main__":
    main()
