"""Races the group and tree penalties against the peers, on one thread. Set up as race.py."""

from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import structsparse as ss
import workloads
from contest import Job, race, time_to_accuracy
from race import COUNT, PATH_COLUMNS, report
from timing import best_time, header, row, run_sections, show


def group_job(X, y, loss, sizes, depth):
    """The group lasso on consecutive groups."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    top = ss.fit_path(X, y, ss.Group(labels), loss, 1)
    return Job(
        X,
        y,
        loss,
        top.alphas[0] * np.geomspace(1, depth, COUNT),
        ("Group", {"groups": labels.tolist()}),
        lambda w: np.sqrt(sizes) @ np.sqrt(np.bincount(labels, w**2)),
        top.null_objective,
        {"l1_ratio": 1.0, "group_sizes": sizes},
    )


def group_paths(data):
    header(*PATH_COLUMNS)
    for loss, peers in ("squared", ["adelie", "celer", "skglm"]), ("logistic", ["adelie", "skglm"]):
        X, y = workloads.load("groups", loss, data)
        times = race(group_job(X, y, loss, [10] * 1000, 0.01), ["structsparse", *peers])
        report(f"{loss} group lasso/groups", times, times)


def latent_paths(data):
    """adelie gets the columns already copied. We run at the default tol, which certifies 1e-6."""
    header("Logistic path to 0.05", "Memberships", "Ours, default tol", "adelie", "Ratio")
    for name, sets in (
        ("p53", "p53/pathways.gmt"),
        ("all_leukemia", "pathways/reactome_2022.symbols.gmt"),
    ):
        X, y = workloads.load(name, "logistic", data)
        [file] = (Path(data) / name).glob("*.npz")
        column = {gene: j for j, gene in enumerate(np.load(file)["genes"].tolist())}
        groups = [
            [column[gene] for gene in genes if gene in column]
            for genes in ss.groups.read_gmt(Path(data) / sets).values()
        ]
        groups = [group for group in groups if group]
        job = group_job(
            X[:, np.concatenate(groups)], y, "logistic", [len(group) for group in groups], 0.05
        )
        peer = race(job, ["adelie"]).get("adelie", np.nan)
        ours = best_time(
            partial(
                ss.fit_path, X, y, ss.LatentGroup(groups, ungrouped="drop"), "logistic", job.alphas
            )
        )
        row(name, f"{job.X.shape[1]:,}", show(ours), show(peer), f"{peer / ours:.1f}×")


def depth_first(parents):
    """The same tree in the order that SPAMS needs, and SPAMS's description of it."""
    children = [[] for _ in parents]
    for node, parent in enumerate(parents[1:], 1):
        children[parent].append(node)
    order, stack = [], [0]
    while stack:
        order.append(stack.pop())
        stack += children[order[-1]][::-1]
    size = len(parents)
    parents = np.r_[-1, np.argsort(order)[parents[order[1:]]]]
    links = sparse.csc_matrix(
        (np.ones(size - 1, bool), (np.arange(1, size), parents[1:])), (size, size)
    )
    own = {
        "own_variables": np.arange(size, dtype=np.int32),
        "N_own_variables": np.ones(size, np.int32),
    }
    return parents, {"eta_g": np.ones(size), "groups": links} | own


def proxes(data):
    import spams

    rng = np.random.default_rng(0)
    header("Prox", "Ours", "SPAMS", "Ratio")

    def compare(name, penalty, v, step, peer):
        theirs = partial(peer, np.asfortranarray(v.T), lambda1=step, numThreads=1)
        ours = partial(penalty.prox, v, step)
        objectives = [
            np.sum((x - v) ** 2) / 2 + step * np.sum(penalty(x)) for x in (ours(), theirs().T)
        ]
        times = best_time(ours), best_time(theirs)
        assert objectives[0] <= objectives[1] + 1e-9 * np.sum(v**2)
        row(name, *map(show, times), f"{times[1] / times[0]:.1f}×")

    for count, branching in (20_000, [10, 2, 2, 2]), (1, [4] * 9):
        parents, tree = depth_first(ss.groups.balanced_tree(branching))
        v = rng.standard_normal((count, len(parents)))
        for norm in "l2", "linf":
            peer = partial(spams.proximalTree, tree=tree, regul=f"tree-{norm}")
            compare(
                f"Tree {norm}, {count:,} × {len(parents):,} nodes",
                ss.Tree(parents, norm),
                v,
                0.5,
                peer,
            )

    cells = np.lib.stride_tricks.sliding_window_view(np.arange(300**2).reshape(300, 300), (3, 3))
    windows = cells.reshape(-1, 9)
    count = len(windows)
    members = sparse.csc_matrix(
        (np.ones(windows.size, bool), windows.ravel(), 9 * np.arange(count + 1))
    )
    graph = {
        "eta_g": np.ones(count),
        "groups": sparse.csc_matrix((count, count), dtype=bool),
        "groups_var": members,
    }
    peer = partial(spams.proximalGraph, graph=graph, regul="graph")
    compare(
        "Overlap linf, 3 × 3 windows on 300 × 300",
        ss.OverlappingGroup(windows, "linf"),
        rng.standard_normal((1, 300**2)),
        0.3,
        peer,
    )


def regression_data(n, d):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = X[:, :40] @ rng.standard_normal(40) + rng.standard_normal(n)
    return X - X.mean(axis=0), y - y.mean()


def tree_path(data):
    import spams

    parents, tree = depth_first(ss.groups.balanced_tree([10, 5, 5, 4]))
    X, y = regression_data(300, len(parents))
    penalty = ss.Tree(parents)
    fit = partial(ss.fit_path, X, y, penalty, alphas=20, eps=0.01)
    path, columns = fit(tol=1e-9), np.asfortranarray(X)

    def objectives(coefs):
        return np.mean((coefs @ X.T - y) ** 2, axis=1) / 2 + path.alphas * penalty(coefs)

    def peer(tol):
        coefs = [np.zeros((X.shape[1], 1))]
        for alpha in path.alphas:
            options = {"loss": "square", "regul": "tree-l2", "max_it": 10**5, "numThreads": 1}
            coefs.append(
                spams.fistaTree(
                    y[:, None], columns, coefs[-1], tree, lambda1=len(y) * alpha, tol=tol, **options
                )
            )
        return np.hstack(coefs[1:]).T

    best = objectives(path.coefs.toarray())

    def excess(coefs):
        return (objectives(coefs) - best).max() / path.null_objective

    times = [
        time_to_accuracy(solve, excess)
        for solve in (lambda tol: fit(tol=tol).coefs.toarray(), peer)
    ]
    header("Path of 20 alphas", "Ours", "SPAMS", "Ratio")
    row(f"Tree l2, 300 × {len(parents):,}", *map(show, times), f"{times[1] / times[0]:.1f}×")


def overlapping_fit(data):
    X, y = regression_data(200, 5000)
    model = ss.SparseRegressor(ss.OverlappingGroup(ss.groups.windows(5000, 10, 5)))
    ours = best_time(partial(model.fit, X, y))
    windows = np.array(model.penalty.groups)

    def conic():
        w = cp.Variable(5000)
        norms = cp.norm(cp.vstack([w[column] for column in windows.T]), axis=0)
        objective = cp.sum_squares(y - X @ w) / 400 + model.alpha_ * np.sqrt(10) * cp.sum(norms)
        cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, tol_gap_rel=1e-6, tol_feas=1e-6)

    peer = best_time(conic, 0, 1)
    header("One fit", "Ours, default tol", "CVXPY with Clarabel, one run", "Ratio")
    row("Overlapping l2, 200 × 5,000", show(ours), show(peer), f"{peer / ours:.0f}×")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(__doc__, [proxes, group_paths, latent_paths, tree_path, overlapping_fit])
