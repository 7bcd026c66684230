"""Denoises mixtures of three rectangles by PCA, sparse PCA and structured PCA.

The protocol follows Jenatton, Obozinski and Bach (2010): 250 training and 1,000 test signals. Each
alpha is chosen by how well it denoises 250 more.
"""

import argparse

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

import structsparse as ss


def error(model, noisy, clean):
    return np.linalg.norm(model.inverse_transform(model.transform(noisy)) - clean) / np.linalg.norm(
        clean
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    errors = {"PCA": [], "sparse": [], "structured": []}
    for seed in range(parser.parse_args().trials):
        X, clean, _ = ss.datasets.make_rectangles(1500, random_state=seed)
        for own, model in zip(
            errors.values(), [PCA(3), ss.SparsePCA(3), ss.StructuredPCA(3, (20, 20))], strict=True
        ):
            fits = [model.fit(X[:250])]
            for factor in [0.25, 0.5, 2] if hasattr(model, "alpha_") else []:
                fits.append(clone(model).set_params(alpha=factor * model.alpha_).fit(X[:250]))
            best = min(fits, key=lambda fit: error(fit, X[250:500], clean[250:500]))
            own.append(error(best, X[500:], clean[500:]))
    for name, own in errors.items():
        print(f"{name:<11} relative error {np.mean(own):.3f} ± {np.std(own):.3f}")


if __name__ == "__main__":
    main()
