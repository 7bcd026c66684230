"""Draws docs/ratios.png from the races in docs/performance.md."""

import re
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("Peers", "SPAMS", "adelie", "softImpute", "elasticnet", "CVXPY")


def read_ratios(text):
    """By section, the first ratio in each row of each table that names a peer."""
    ratios = defaultdict(list)
    for section in text.split("\n## ")[1:]:
        title = section.partition("\n")[0]
        for table in re.findall(r"(?:^\|.*\n)+", section, re.M):
            head, _, *rows = table.splitlines()
            if "Ratio" in head and any(peer in head for peer in PEERS):
                found = (re.search(r"\| \**([\d.]+)×", row) for row in rows)
                ratios[title] += [float(match[1]) for match in found if match]
    return ratios


def main():
    ratios = read_ratios((DOCS / "performance.md").read_text(encoding="utf-8"))
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    for height, values in enumerate(map(np.array, ratios.values())):
        spread = np.linspace(-0.25, 0.25, len(values))
        axes.scatter(values, height + spread, 16, np.where(values < 2, "tab:orange", "tab:blue"))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(2, color="black", linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlabel="The fastest peer's time over ours. Each dot is one race")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_yticks(range(len(ratios)), ratios)
    axes.invert_yaxis()
    figure.savefig(DOCS / "ratios.png", dpi=100)


if __name__ == "__main__":
    main()
