"""The k-support paper's synthetic experiment: the median excess error over 50 trials."""

import argparse
import time

import numpy as np
from protocol import paper_grids, select, standard_error

from structsparse.datasets import make_correlated_blocks

PUBLISHED = {
    "lasso": (0.2685, 0.2746),
    "elastic net": (0.2274, 0.3119),
    "k-support": (0.2143, 0.2342),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    trials = parser.parse_args().trials
    grids = paper_grids(50, 40)
    train, validation = np.arange(50), np.arange(50, 100)

    # The authors' spread within a block is unknown.
    for spread in 0.01, 0.1:
        start = time.perf_counter()
        print(f"\nSpread {spread}   median (SE)      poster  paper")
        problems = [make_correlated_blocks(450, spread, trial) for trial in range(trials)]
        for method, grid in grids.items():
            errors = [
                each.excess_error(
                    select(grid, each.X, each.y, train, validation, fit_intercept=False, tol=1e-8)[
                        1
                    ]
                )
                for each in problems
            ]
            poster, paper = PUBLISHED[method]
            print(
                f"{method:<12}  {np.median(errors):.4f} ({standard_error(errors):.3f})  ",
                poster,
                paper,
            )
        print(f"{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
