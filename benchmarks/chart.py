"""Prints the table of libraries, and draws the same figures to docs/performance.svg."""

from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.peers import libraries


def chart():
    results = libraries()
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(2, 2, figsize=(9, 4.6), sharex=True, layout="constrained")
    for panel, (format, times) in zip(panels.flat, results.items(), strict=True):
        names = [name.replace("`", "") for name in times]
        colours = ["#1f6feb"] + ["#9aa4af"] * (len(names) - 1)
        panel.bar_label(panel.barh(names, times.values(), color=colours), fmt="%.1f", padding=3)
        panel.set(title=format, ylim=(5.6, -0.6))
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Microseconds of CPU a delta (less is better)", fontsize=10)
    figure.savefig(Path(__file__).parents[1] / "docs/performance.svg", metadata={"Date": None})
