"""The k-support paper's 20 Newsgroups experiment (data of Lang 1995).

Labels of ±1 are fitted with the squared loss on 14,000 posts, tuned on 1,000, tested on the rest.
The paper's split of the groups and its features are unknown. Here comp.*, sci.* and misc.forsale
stand against the others, on tf-idf.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from protocol import select
from scipy import sparse
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import structsparse as ss

PUBLISHED = {"lasso": (0.70, 73.02), "elastic net": (0.71, 72.53), "k-support": (0.69, 73.40)}


def load(folder):
    if folder is not None:
        return sparse.load_npz(folder / "counts.npz"), np.load(folder / "labels.npz")["y_binary"]
    posts = fetch_20newsgroups(subset="all")
    is_technical = np.array(
        [name.startswith(("comp", "sci", "misc")) for name in posts.target_names]
    )
    return CountVectorizer(min_df=3).fit_transform(posts.data), 2 * is_technical[posts.target] - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help="holds counts.npz and labels.npz; else they are fetched",
    )
    counts, y = load(parser.parse_args().folder)
    train, validation, test = np.split(
        np.random.default_rng(0).permutation(len(y)), [14_000, 15_000]
    )
    X = TfidfTransformer().fit(counts[train]).transform(counts)

    grids = {
        "lasso": ([(ss.L1(), 30)], 5e-4),
        "elastic net": ([(ss.ElasticNet(ratio), 30) for ratio in (0.5, 0.1, 0.01)], 1e-4),
        "k-support": ([(ss.KSupport(k), 30) for k in (100, 1000, 3000, 10_000)], 1e-4),
    }
    for method, (grid, eps) in grids.items():
        start = time.perf_counter()
        penalty, coef, intercept = select(grid, X, y, train, validation, eps=eps)
        predicted = X[test] @ coef + intercept
        print(
            f"{method:<12} MSE {np.mean((predicted - y[test]) ** 2):.3f}, "
            f"accuracy {100 * np.mean(np.sign(predicted) == y[test]):.2f}% "
            f"(published {PUBLISHED[method][0]:.2f}, {PUBLISHED[method][1]:.2f}%): "
            f"{penalty}, {np.count_nonzero(coef)} non-zeros, {time.perf_counter() - start:.0f} s"
        )


if __name__ == "__main__":
    main()
