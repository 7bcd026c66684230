"""Sparse components of the pit props' correlations (Jeffers 1967), by both views."""

import argparse
import itertools

import numpy as np
import pandas as pd

import structsparse as ss


def show(title, model, names):
    table = pd.DataFrame(model.components_.T, names, range(1, model.n_components_ + 1))
    table.loc["adjusted variance, %"] = 100 * model.explained_variance_ratio_
    print(f"{title}: {model.explained_variance_ratio_.sum():.1%}\n{table.round(3)}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a CSV file of the 13 × 13 correlations, with names")
    C = pd.read_csv(parser.parse_args().file, index_col=0)
    model = ss.ElasticNetPCA(l1=[0.06, 0.16, 0.1, 0.5, 0.5, 0.5], precomputed=True)
    show("Zou, Hastie and Tibshirani", model.fit(C), C.index)
    show(
        "DSPCA, rounded", ss.CardinalityPCA(3, [6, 2, 3], "sdp", True, "hotelling").fit(C), C.index
    )
    print("count  exhaustive  power   bound   bound by DSPCA")
    for count in range(1, len(C) + 1):
        supports = map(list, itertools.combinations(range(len(C)), count))
        best = max(np.linalg.eigvalsh(C.iloc[each, each])[-1] for each in supports)
        power, sdp = (
            ss.CardinalityPCA(1, count, method, True).fit(C) for method in ("power", "sdp")
        )
        values = best, power.explained_variance_[0], power.upper_bound_[0], sdp.upper_bound_[0]
        print(f"{count:<5}", *(f"{value:8.4f}" for value in values))


if __name__ == "__main__":
    main()
