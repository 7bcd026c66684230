"""Draws the topics of NIPS papers to topics.png, and tells two newsgroups apart by topics.

The protocols follow Jenatton, Mairal, Obozinski and Bach (2011). The papers are Newman's UCI Bag of
Words, and the posts Lang's (1995).
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

import structsparse as ss


def load(folder):
    words = np.array((folder / "vocab.txt").read_text(encoding="utf-8").split())
    kept = ~np.isin(words, list(ENGLISH_STOP_WORDS))
    return sparse.csr_array(sparse.load_npz(folder / "counts.npz"), dtype=float)[:, kept], words[
        kept
    ]


def draw_tree(folder):
    counts, words = load(folder)
    ss.plot.topics(ss.TopicTree([4, 2]).fit(counts), words).figure.savefig("topics.png", dpi=80)


def classify(folder, n_splits):
    counts, labels = load(folder)[0], np.load(folder / "labels.npz")
    groups = labels["target_names"][labels["y"]]
    rows = np.isin(groups, ["alt.atheism", "talk.religion.misc"])
    X, y = counts[rows], groups[rows]
    X = X[:, np.flatnonzero((X > 0).sum(axis=0) >= 3)]
    print("topics   tree  loose    LDA    NMF    PCA")
    for depth in range(1, 6):
        tree = ss.TopicTree([2] * depth)
        size = 2 ** (depth + 1) - 1
        methods = [
            tree,
            ss.TopicTree(tree.branching, tree.fit(X).alpha_ / 10),
            LatentDirichletAllocation(size, random_state=0),
            make_pipeline(Normalizer(), NMF(size, max_iter=500, tol=1e-3, random_state=0)),
            make_pipeline(Normalizer(), PCA(size, random_state=0)),
        ]
        scores = []
        for train, test in ShuffleSplit(n_splits, train_size=1000, random_state=0).split(X):
            svm = GridSearchCV(
                make_pipeline(StandardScaler(), LinearSVC()), {"linearsvc__C": [0.01, 0.1, 1]}
            )
            scores.append(
                [
                    make_pipeline(method, svm).fit(X[train], y[train]).score(X[test], y[test])
                    for method in methods
                ]
            )
        print(f"{size:<6}", *(f"{score:6.1%}" for score in np.mean(scores, axis=0)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds nips/ and 20newsgroups/")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    draw_tree(arguments.folder / "nips")
    classify(arguments.folder / "20newsgroups", arguments.splits)
