"""Features chosen once for many outputs: transcription factors, and a leukaemia signature.

The yeast data are those of Spellman et al. (1998) and Lee et al. (2002): the binding of 106 factors
predicts 542 genes' expression at 18 times. The leukaemia data are those of Chiaretti et al. (2004).
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

import structsparse as ss


def load(folder):
    [file] = folder.glob("*.npz")
    return np.load(file)


def yeast(data):
    X, Y = data["X"], data["Y"]
    results = {"separate lassos": [], "MultiTask": [], "TraceNorm": []}
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        lassos = [ss.SparseRegressorCV().fit(X[train], y[train]) for y in Y.T]
        joint = [
            ss.SparseRegressorCV(each).fit(X[train], Y[train])
            for each in (ss.MultiTask(), ss.TraceNorm())
        ]
        for own, models in zip(results.values(), [lassos, joint[:1], joint[1:]], strict=True):
            predicted = np.column_stack([model.predict(X[test]) for model in models])
            used = np.vstack([model.coef_ for model in models]).any(axis=0)
            own.append([np.mean((predicted - Y[test]) ** 2), used.sum()])
    for name, own in results.items():
        error, count = np.mean(own, axis=0)
        print(f"yeast      {name:<16} test error {error:.4f}, {count:.0f} of {X.shape[1]} factors")


def leukaemia(data):
    kinds = np.select(
        [data["y_tcell"] == 1, data["y_bcrabl"] == 1, data["y_bcrabl"] == 0],
        ["T", "B, BCR/ABL", "B, none"],
        "",
    )
    X, y = data["X"][kinds != ""], kinds[kinds != ""]
    for name, penalty in ("lasso", ss.L1()), ("MultiTask", ss.MultiTask()):
        model, results = ss.SparseClassifierCV(penalty, one_standard_error=True), []
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            results.append(
                [
                    model.fit(X[train], y[train]).score(X[test], y[test]),
                    model.coef_.any(axis=0).sum(),
                ]
            )
        accuracy, count = np.mean(results, axis=0)
        print(f"leukaemia  {name:<16} accuracy {accuracy:.1%}, {count:.0f} genes")
    print("signature:", ", ".join(data["genes"][model.fit(X, y).selected_groups_]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds yeast_cellcycle/ and all_leukemia/")
    folder = parser.parse_args().folder
    yeast(load(folder / "yeast_cellcycle"))
    leukaemia(load(folder / "all_leukemia"))
