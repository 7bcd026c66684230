"""Fills unit-norm 8 × 8 patches with a flat and a hierarchical dictionary, and draws atoms.png.

The protocol follows Jenatton, Mairal, Obozinski and Bach (2010), on scikit-image's photographs.
Each dictionary's alpha, and each coding's, is chosen on validation patches.
"""

import numpy as np
import skimage
from matplotlib import pyplot

import structsparse as ss

SHARES = 0.5, 0.6, 0.7, 0.8, 0.9


def load_patches(rng):
    images = [
        getattr(skimage.data, name)()
        for name in ("camera", "astronaut", "chelsea", "coffee", "rocket")
    ]
    grey = [255 * skimage.color.rgb2gray(each) if each.ndim == 3 else each for each in images]
    X = rng.permutation(np.concatenate([ss.image.extract_patches(each, 8, 4) for each in grey]))
    X = X - X.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return (X / lengths.clip(1))[lengths[:, 0] > 1]


def error(X, share, model, alpha):
    mask = np.random.default_rng(0).random(X.shape) >= share
    codes = ss.sparse_encode(X, model.components_, model.penalty, alpha, mask=mask, tol=1e-3)
    return 100 * np.mean(np.sum((X - codes @ model.components_) ** 2, axis=1))


def main():
    X = load_patches(np.random.default_rng(0))
    test, validation, train = X[:10_000], X[10_000:12_000], X[12_000:]
    parents = ss.groups.balanced_tree([10, 2, 2, 2])
    figure, axes = pyplot.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
    print("missing", *(f"{share:6.0%}" for share in SHARES))
    for ax, (name, penalty) in zip(
        axes, [("flat", ss.L1()), ("tree", ss.Tree(parents, "linf"))], strict=True
    ):
        models = [
            ss.DictionaryLearning(len(parents), penalty, alpha).fit(train)
            for alpha in (0.03, 0.06, 0.12, 0.24)
        ]
        choices = [(model, alpha) for model in models for alpha in 2.0 ** np.arange(-8, -3)]
        best = [
            min(choices, key=lambda choice: error(validation, share, *choice)) for share in SHARES
        ]
        print(
            f"{name:<7}",
            *(
                f"{error(test, share, *choice):6.1f}"
                for share, choice in zip(SHARES, best, strict=True)
            ),
        )
        ss.plot.atoms(best[0][0], ax)
    figure.savefig("atoms.png", dpi=90)


if __name__ == "__main__":
    main()
