"""Draws the manual's pictures of penalties and of `structsparse.plot`, into the current folder."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes

import structsparse as ss

SHAPE = 24, 24


def unit_balls():
    balls = {
        "L1": ss.L1(),
        "ElasticNet": ss.ElasticNet(0.3),
        "KSupport(2)": ss.KSupport(2),
        "Group\n{1, 2}, {3}": ss.Group([[0, 1], [2]], weights=[1, 1]),
        "LatentGroup\n{1, 2}, {2, 3}": ss.LatentGroup([[0, 1], [1, 2]], weights=[1, 1]),
        "OverlappingGroup\n{1, 2}, {2, 3}": ss.OverlappingGroup([[0, 1], [1, 2]], weights=[1, 1]),
    }
    figure, axes = plt.subplots(
        2, 3, figsize=(8, 5.6), layout="constrained", subplot_kw={"projection": "3d"}
    )
    for ax, (title, penalty) in zip(axes.flat, balls.items(), strict=True):
        ss.plot.unit_ball(penalty, ax)
        ax.set(xticks=[], yticks=[], zticks=[])
        ax.set_title(title, fontsize="medium")
        for axis in ax.xaxis, ax.yaxis, ax.zaxis:
            axis.labelpad = -12
    return figure


def coefficients():
    """Three problems, each fitted by the lasso and by the penalty that suits it."""
    rng = np.random.default_rng(0)
    blocks = ss.datasets.make_correlated_blocks(50, spread=0.05, random_state=0)
    problems = [("Correlated features", blocks.X, blocks.coef, ss.KSupport(15), "KSupport(15)")]
    X = rng.standard_normal((40, 63))
    labels = np.arange(63) // 7
    problems.append(("Known groups", X, 1.0 * np.isin(labels, [1, 5]), ss.Group(labels), "Group"))
    # The nodes are numbered by level, so this support hangs from the root.
    branches = 1.0 * np.isin(np.arange(63), [0, 1, 2, 3, 4, 5, 7, 8, 9, 11, 15, 16, 19, 31])
    problems.append(("A hierarchy", X, branches, ss.Tree(ss.groups.balanced_tree([2] * 5)), "Tree"))

    figure, axes = plt.subplots(3, 2, figsize=(9, 5.5), layout="constrained", sharey="row")
    for row, (problem, X, truth, penalty, name) in zip(axes, problems, strict=True):
        y = X @ truth + rng.standard_normal(len(X))
        for ax, title, chosen in zip(row, ["L1", name], [ss.L1(), penalty], strict=True):
            fitted = ss.SparseRegressorCV(chosen).fit(X, y).coef_
            support = np.flatnonzero(fitted)
            ax.bar(np.arange(len(truth)), truth, color="0.82", width=1.0)
            ax.vlines(support, 0, fitted[support])
            ax.plot(support, fitted[support], ".")
            error = np.linalg.norm(fitted - truth) / np.linalg.norm(truth)
            ax.set_title(f"{problem}: {title}, relative error {error:.2f}", fontsize="medium")
    figure.supxlabel("feature", fontsize="medium")
    figure.supylabel("coefficient", fontsize="medium")
    return figure


def panels_of(pictures, **style):
    """One panel for each picture, with zeros in white."""
    figure, axes = plt.subplots(1, len(pictures), figsize=(10, 3), layout="constrained")
    for ax, (title, values) in zip(axes, pictures.items(), strict=True):
        ax.imshow(np.ma.masked_equal(values, 0), **style)
        ax.set_title(title, fontsize="medium")
        ax.set(xticks=[], yticks=[])
    return figure


def overlap_supports():
    """The supports that the two kinds of overlap give, when a noisy picture is shrunk."""
    row, column = np.indices(SHAPE)
    signal = 2.0 * (np.hypot(row - 10, (column - 12) / 1.5) < 5)
    noisy = (signal + 0.6 * np.random.default_rng(0).standard_normal(SHAPE)).ravel()
    # The squares wrap round the edges, so that every cell is in nine.
    cells = np.pad(np.arange(noisy.size).reshape(SHAPE), 1, "wrap")
    squares = np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)
    latent, overlapping = ss.LatentGroup(squares), ss.OverlappingGroup(squares)
    shrunk = {
        "Noisy picture": noisy,
        "L1: scattered": ss.L1().prox(noisy, 1.1),
        "LatentGroup: the support\nis a union of squares": latent.prox(noisy, 1.1),
        "OverlappingGroup: the zeros\nare a union of squares": overlapping.prox(noisy, 0.15),
    }
    pictures = {title: values.reshape(SHAPE) for title, values in shrunk.items()}
    return panels_of(pictures, vmin=-1.5, vmax=2.5)


def many_targets():
    """A noisy matrix of rank 2 with six features in use, shrunk by each penalty."""
    rng = np.random.default_rng(0)
    signal = np.zeros((16, 20))
    signal[:, [2, 3, 8, 12, 13, 17]] = rng.standard_normal((16, 2)) @ rng.standard_normal((2, 6))
    noisy = signal + 0.5 * rng.standard_normal(signal.shape)
    low_rank = ss.TraceNorm().prox(noisy, 3.8)
    pictures = {
        "Noisy targets × features": noisy,
        "L1: scattered": ss.L1().prox(noisy, 0.8),
        "MultiTask: whole features": ss.MultiTask().prox(noisy, 2.8),
        f"TraceNorm: rank {np.linalg.matrix_rank(low_rank, tol=1e-8)}": low_rank,
    }
    return panels_of(pictures, vmin=-2, vmax=2)


def plots():
    figure = plt.figure(figsize=(12, 3.4), layout="constrained")
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    ss.plot.path(ss.fit_path(X, y, ss.KSupport(3)), figure.add_subplot(131))
    blocks = ss.datasets.make_correlated_blocks(200, random_state=0)
    ss.plot.cv(ss.KSupportRegressorCV().fit(blocks.X, blocks.y), figure.add_subplot(132))
    ss.plot.unit_ball(ss.KSupport(2), figure.add_subplot(133, projection="3d"))
    return figure


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    for draw in unit_balls, coefficients, overlap_supports, many_targets, plots:
        figure = draw()
        figure.savefig(f"{draw.__name__}.png", dpi=90)
        plt.close(figure)


if __name__ == "__main__":
    main()
