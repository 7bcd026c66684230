"""Support recovery by the latent group lasso, after Jacob, Obozinski and Vert (2009).

The protocol is as recalled, not as read from the paper: 82 features in ten groups of 10 that
overlap by 2, with Gaussian coefficients on the fourth and fifth. The noise level is ours.
"""

import argparse

import numpy as np

import structsparse as ss

GROUPS = ss.groups.windows(82, 10, 8)
SUPPORT = np.isin(np.arange(82), [*GROUPS[3], *GROUPS[4]])
NOISE = 1.0


def recoveries(penalty, n_samples, seed):
    """Whether each alpha of a path selects exactly the true support."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_samples, 82))
    y = X @ (SUPPORT * rng.standard_normal(82)) + NOISE * rng.standard_normal(n_samples)
    path = ss.fit_path(X, y, penalty, alphas=np.geomspace(3, 0.01, 50))
    return ((path.coefs.toarray() != 0) == SUPPORT).all(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    trials = range(parser.parse_args().trials)
    print(
        "Trials with the exact support, at the best alpha. Published: up to 92% at n = 50, lasso 0%"
    )
    for name, penalty in {"lasso": ss.L1(), "latent": ss.LatentGroup(GROUPS)}.items():
        for n in 50, 100:
            shares = np.mean([recoveries(penalty, n, seed) for seed in trials], axis=0)
            print(f"{name:<7} n = {n:<4} {100 * shares.max():.0f}%")


if __name__ == "__main__":
    main()
