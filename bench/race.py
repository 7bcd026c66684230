"""Races regularisation paths against the peers, on one thread, and prints a Markdown table.

    python bench/race.py --data FOLDER [PATTERN ...]

Patterns such as 'lasso/*' pick races by name. Peers that are missing are skipped. The variables
ADELIE_PYTHON and RSCRIPT name the interpreters that have adelie and glmnet.
"""

import argparse
from fnmatch import fnmatch
from functools import partial

import numpy as np
from scipy import sparse

import structsparse as ss
import workloads
from contest import Job, race
from reference import k_support, separable
from timing import header

COUNT = 50
DEPTH = 0.01
PATH_COLUMNS = "Race", "Ours, ms", "Ratio", "Ratio at the default tol", "Peers, ms"

SQUARED_DATA = ["riboflavin", "vandevijver", "wide", "correlated", "collinear", "tall", "tall-500"]
SQUARED_DATA += ["square", "20newsgroups", "sparse"]
GLM_DATA = {
    "logistic": ["vandevijver", "all_leukemia", "wide", "tall", "square", "20newsgroups", "sparse"],
    "poisson": ["wide", "tall", "square", "sparse"],
    "multinomial": ["faces_orl", "wide", "tall", "20newsgroups"],
}
K_SUPPORT_DATA = {
    "squared": ["riboflavin", "vandevijver", "wide", "collinear", "20newsgroups"],
    "logistic": ["vandevijver", "all_leukemia", "wide", "20newsgroups"],
}


def separable_job(X, y, loss, l1_ratio):
    top = ss.fit_path(X, y, ss.ElasticNet(l1_ratio), loss, 1)
    return Job(
        X,
        y,
        loss,
        top.alphas[0] * np.geomspace(1, DEPTH, COUNT),
        ("ElasticNet", {"l1_ratio": l1_ratio}),
        partial(separable.elastic_net, l1_ratio=l1_ratio),
        top.null_objective,
        {"l1_ratio": l1_ratio},
    )


def k_support_job(rival, k):
    """The k-support path from its default start to the training loss at which `rival` ends."""
    X, y, loss = rival.X, rival.y, rival.loss

    def training_losses(penalty, alphas):
        path = ss.fit_path(X, y, penalty, loss, alphas, tol=1e-5)
        return [
            rival.data_fit(*fit) for fit in zip(path.coefs.toarray(), path.intercepts, strict=True)
        ]

    goal = training_losses(ss.ElasticNet(0.5), rival.alphas[::7])[-1]
    top = ss.fit_path(X, y, ss.KSupport(k), loss, 1).alphas[0]
    for decades in range(3, 10):
        alphas = top * np.logspace(0, -decades, 4 * decades + 1)
        losses = training_losses(ss.KSupport(k), alphas)
        if losses[-1] < goal:
            break
    bottom = np.exp(np.interp(np.log(goal), np.log(losses[::-1]), np.log(alphas[::-1])))
    return Job(
        X,
        y,
        loss,
        np.geomspace(top, bottom, COUNT),
        ("KSupport", {"k": k}),
        lambda w: k_support.norm(w, k) ** 2 / 2,
        rival.null_objective,
    )


def peers_for(job):
    if job.loss == "multinomial":  # adelie has only the grouped penalty for it
        return ["glmnet"]
    if job.loss != "squared":
        return ["adelie", "glmnet"]
    has_lars = job.options["l1_ratio"] == 1 and not sparse.issparse(job.X)
    return ["glmnet", "adelie", "sklearn", "celer"] + ["lars"] * has_lars


def report(name, ours, peers):
    peers = {peer: time for peer, time in peers.items() if peer not in ("default", "structsparse")}
    fastest = min(peers.values(), default=np.nan)
    others = ", ".join(
        f"{peer} {1e3 * time:.0f}"
        for peer, time in sorted(peers.items(), key=lambda pair: pair[1])
        if time < np.inf
    )
    cells = [f"{1e3 * ours['structsparse']:.1f}", f"**{fastest / ours['structsparse']:.1f}×**"]
    print(
        f"| {name} | {' | '.join(cells)} | {fastest / ours['default']:.1f}× | {others} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--data", required=True, help="the folder of the public data sets")
    arguments = parser.parse_args()

    def is_wanted(name):
        return any(fnmatch(name, pattern) for pattern in arguments.patterns)

    header(*PATH_COLUMNS)
    for loss, names in ({"squared": SQUARED_DATA} | GLM_DATA).items():
        for data in names:
            prefix = "" if loss == "squared" else f"{loss} "
            if is_wanted(name := f"{prefix}lasso/{data}"):
                job = separable_job(*workloads.load(data, loss, arguments.data), loss, 1.0)
                times = race(job, ["structsparse", *peers_for(job)])
                report(name, times, times)
            ks = [1, 10, 100, 1000] if loss == "squared" else [1, 10, 100]
            ks = [
                k
                for k in ks
                if data in K_SUPPORT_DATA.get(loss, ()) and is_wanted(f"{prefix}k={k}/{data}")
            ]
            name = f"{prefix}elastic net/{data}"
            if ks or (loss == "squared" and is_wanted(name)):
                job = separable_job(*workloads.load(data, loss, arguments.data), loss, 0.5)
                times = race(job, ["structsparse", *peers_for(job)])
                report(name, times, times)
                for k in ks:
                    ours = race(k_support_job(job, k), ["structsparse"])
                    report(f"{prefix}k={k}/{data}", ours, times)


if __name__ == "__main__":
    main()
