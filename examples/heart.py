"""The k-support paper's South African heart experiment (data of Rousseauw et al. 1983).

Needs pandas. Labels of 0 and 1 are fitted with the squared loss, on 50 splits of 400/30/32 rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import paper_grids, select, standard_error

SOURCE = "https://hastie.su.domains/ElemStatLearn/datasets/SAheart.data"
FEATURES = ["sbp", "tobacco", "ldl", "adiposity", "famhist", "typea", "obesity", "alcohol", "age"]


def load(folder):
    table = pd.read_csv(SOURCE if folder is None else folder / "SAheart.csv", dtype=str)
    table = table[[*FEATURES, "chd"]].replace({"Absent": "0", "Present": "1"}).dropna(how="all")
    return table[FEATURES].to_numpy(float), table["chd"].to_numpy(float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="holds SAheart.csv; else it is fetched"
    )
    parser.add_argument("--trials", type=int, default=50)
    arguments = parser.parse_args()
    X, y = load(arguments.folder)

    print("Published, for all three methods: MSE 0.18 (0.005), accuracy 66.41% (0.53)")
    for method, grid in paper_grids(400, X.shape[1]).items():
        errors, accuracies = [], []
        for trial in range(arguments.trials):
            train, validation, test = np.split(
                np.random.default_rng(trial).permutation(len(y)), [400, 430]
            )
            _, coef, intercept = select(grid, X, y, train, validation, standardize=True)
            predicted = X[test] @ coef + intercept
            errors.append(np.mean((predicted - y[test]) ** 2))
            accuracies.append(100 * np.mean((predicted > 0.5) == y[test]))
        print(
            f"{method:<12} median MSE {np.median(errors):.3f} ({standard_error(errors):.3f}), "
            f"accuracy {np.median(accuracies):.2f}% ({standard_error(accuracies):.2f})"
        )


if __name__ == "__main__":
    main()
