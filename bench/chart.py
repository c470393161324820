"""Draws the times, given as JSON on standard input, into the named SVG file."""

import json
import sys

import matplotlib

matplotlib.use("svg")
from matplotlib import pyplot


def draw(times: dict[str, dict[str, float]], file: str) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpu_infer", "font.size": 9})
    figure, panels = pyplot.subplots(
        1, len(times), figsize=(9, 2.6), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (model, row) in zip(panels, times.items(), strict=True):
        colours = ["#1f6feb" if name.startswith("gpu_infer") else "#9aa4af" for name in row]
        panel.bar_label(
            panel.barh(list(row), list(row.values()), color=colours), fmt="%.0f", padding=3
        )
        panel.set(title=model, xlabel="ms on software drivers; less is better")
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.12)
    panels[0].invert_yaxis()
    figure.savefig(file, metadata={"Date": None})


if __name__ == "__main__":
    draw(json.load(sys.stdin), sys.argv[1])
