"""The supports that the two kinds of overlap give, when a noisy picture is shrunk."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import structsparse as ss

SHAPE = 24, 24


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", default="overlap_supports.png")
    picture = parser.parse_args().picture

    row, column = np.indices(SHAPE)
    signal = 2.0 * (np.hypot(row - 10, (column - 12) / 1.5) < 5)
    noisy = (signal + 0.6 * np.random.default_rng(0).standard_normal(SHAPE)).ravel()
    # The squares wrap round the edges, so that every cell is in nine.
    cells = np.pad(np.arange(noisy.size).reshape(SHAPE), 1, "wrap")
    squares = np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)
    panels = {
        "Noisy picture": noisy,
        "L1: scattered": ss.L1().prox(noisy, 1.1),
        "LatentGroup: the support\nis a union of squares": ss.LatentGroup(squares).prox(noisy, 1.1),
        "OverlappingGroup: the zeros\nare a union of squares": ss.OverlappingGroup(squares).prox(
            noisy, 0.15
        ),
    }
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 3), layout="constrained")
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        ax.imshow(np.ma.masked_equal(values, 0).reshape(SHAPE), vmin=-1.5, vmax=2.5)
        ax.set_title(title, fontsize="medium")
        ax.set(xticks=[], yticks=[])
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main()
