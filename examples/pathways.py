"""Pathway selection against the lasso, on p53 status and on death from breast cancer.

Needs pandas. The protocol is that of Jacob, Obozinski and Vert (2009) as recalled: three folds, the
300 pathway genes most correlated with the label in each training fold, and a balanced logistic
loss. The data are those of Subramanian et al. (2005) and van de Vijver et al. (2002).
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import structsparse as ss


def load(folder):
    p53 = np.load(folder / "p53/p53.npz")
    table = pd.DataFrame(np.log2(p53["X"].clip(1)), columns=p53["genes"])
    yield "p53", table, p53["y"], ss.groups.read_gmt(folder / "p53/pathways.gmt")
    cancer = np.load(folder / "vandevijver/vandevijver.npz")
    table = pd.DataFrame(cancer["X"], columns=cancer["genes_inferred"])
    sets = ss.groups.read_gmt(folder / "pathways/jacob2009_canonical.symbols.gmt")
    yield "vandevijver", table, cancer["event"], sets


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds p53/, vandevijver/ and pathways/")
    for name, table, y, sets in load(parser.parse_args().folder):
        table = table.loc[
            :, table.columns.isin({gene for genes in sets.values() for gene in genes})
        ]
        # Unit weights, as in the paper: after the filter, a pathway's size says little.
        penalties = {"lasso": ss.L1(), "latent": ss.LatentGroup(sets, dict.fromkeys(sets, 1))}
        for method, penalty in penalties.items():
            errors, counts = [], []
            for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(table, y):
                correlations = np.corrcoef(y[train], table.iloc[train].T)[0, 1:]
                X = table.iloc[:, np.argsort(-np.abs(correlations))[:300]]
                model = ss.SparseClassifierCV(penalty, class_weight="balanced", standardize=True)
                model.fit(X.iloc[train], y[train])
                errors.append(1 - balanced_accuracy_score(y[test], model.predict(X.iloc[test])))
                used = set(X.columns[model.coef_[0] != 0])
                touched = [pathway for pathway, genes in sets.items() if used.intersection(genes)]
                counts.append(len(getattr(model, "selected_groups_", touched)))
            print(f"{name:<12} {method:<7} balanced error {np.mean(errors):.2f}, pathways {counts}")


if __name__ == "__main__":
    main()
