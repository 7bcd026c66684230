"""Draws parts of faces to faces.png, and recognises faces with a band hidden.

Each method learns 36 components from five clean pictures of each person. The nearest neighbour
among their scores then names the other five, with the mouth or the eyes blacked out. The faces are
those of AT&T Laboratories Cambridge.
"""

import argparse

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import fetch_olivetti_faces
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import structsparse as ss

BANDS = {"none": slice(0), "mouth": slice(44, 60), "eyes": slice(10, 24)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", help="an .npz file with images and y, instead of the download")
    file = parser.parse_args().file
    data = np.load(file) if file else fetch_olivetti_faces()
    images, y = data["images"] / data["images"].max(), data["y" if file else "target"]
    is_train = np.argsort(np.argsort(y, kind="stable")) % 10 < 5
    X = images[is_train].reshape(200, -1)
    methods = {
        "PCA": PCA(36, random_state=0),
        "NMF": ss.DictionaryLearning(36, ss.L1(positive=True), 0.0, "nonnegative", None),
        "sparse": ss.SparsePCA(36),
        "structured": ss.StructuredPCA(36, (64, 64), "convex"),
    }
    figure, axes = pyplot.subplots(1, 4, figsize=(13, 3.6), layout="constrained")
    print("hidden    ", *(f"{name:>6}" for name in BANDS))
    for ax, (name, model) in zip(axes, methods.items(), strict=True):
        neighbours, scores = KNeighborsClassifier(1).fit(model.fit_transform(X), y[is_train]), []
        for band in BANDS.values():
            test = images[~is_train]
            test[:, band] = 0
            scores.append(neighbours.score(model.transform(test.reshape(200, -1)), y[~is_train]))
        print(f"{name:<10}", *(f"{score:6.1%}" for score in scores))
        ss.plot.atoms(model, ax).set_title(name)
    figure.savefig("faces.png", dpi=90)


if __name__ == "__main__":
    main()
