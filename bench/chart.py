"""Draws docs/images/speed.png from the first table of docs/performance.md.

Run it as `python -m bench.chart`."""

import re

import matplotlib.pyplot as plt
import numpy as np

from .support import ROOT


def main() -> None:
    page = (ROOT / "docs/performance.md").read_text()
    lines = re.search(r"(^\|.*\n)+", page, re.M)[0].splitlines()[2:]
    kinds = [line.split("|")[1].strip() for line in lines]
    pairs = [np.array(re.findall(r"([\d.]+) / ([\d.]+)", line), float) for line in lines]
    means = np.array([np.exp(np.log(own).mean(axis=0)) for own in pairs])

    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    places = np.arange(len(kinds))
    for side, verb in enumerate(["encode", "decode"]):
        bars = axes.bar(places + 0.4 * side - 0.2, means[:, side], 0.4, label=verb)
        axes.bar_label(bars, fmt="%.1f")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xticks(places, [kind.replace(", ", "\n") for kind in kinds])
    axes.set_ylabel("times the faster of libzfp and zfp-rs")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/images/speed.png", dpi=110)


if __name__ == "__main__":
    main()
