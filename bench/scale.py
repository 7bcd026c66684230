"""Fits on a LocalCluster of two worker processes: passes, bytes, memory and time."""

import collections
import multiprocessing
import os
import pickle
import tempfile
import time
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from scipy import sparse

import structsparse as ss
from reference.losses import mean_loss
from structsparse.blocks.cluster import DaskRunner
from timing import best_time, header, megabytes, row, run_sections, show
from workloads import load

#: Of 2 GB each, in double precision.
HELD_SHAPES = [(5000, 50_000), (25_000, 10_000), (100_000, 2500), (1_000_000, 250)]
#: Of 8 GB each.
DISK_SHAPES = [(10_000, 100_000), (100_000, 10_000), (1_000_000, 1000)]
BLOCK_BYTES = 125e6


@contextmanager
def two_workers(**options):
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **local, **options) as cluster, Client(cluster) as client:
        yield client


@contextmanager
def traffic():
    """Counts the round trips, and the pickled bytes that the client sends and receives."""
    counts, run = collections.Counter(), DaskRunner.run

    def constants(node):
        return [node.constants, *map(constants, node.inputs)] if hasattr(node, "inputs") else []

    def counting(self, nodes):
        values = run(self, nodes)
        counts.update(
            trips=1,
            sent=len(pickle.dumps(list(map(constants, nodes)))),
            received=len(pickle.dumps(values)),
        )
        return values

    DaskRunner.run = counting
    try:
        yield counts
    finally:
        DaskRunner.run = run


def make_block(rows, columns, number):
    """Neighbouring columns have a correlation of 0.5."""
    noise = np.random.default_rng(number).standard_normal((rows, columns + 1))
    return (noise[:, 1:] + noise[:, :-1]) / np.sqrt(2)


def make_lazy(read, shape):
    count = round(8 * shape[0] * shape[1] / BLOCK_BYTES)
    edges = np.linspace(0, shape[0], count + 1).astype(int)
    blocks = [
        da.from_delayed(dask.delayed(read)(rows, shape[1], number), (rows, shape[1]), float)
        for number, rows in enumerate(np.diff(edges).tolist())
    ]
    return da.concatenate(blocks)


def make_whole(shape):
    """Not from the cluster, where joining the blocks would leave copies on one worker."""
    return make_lazy(make_block, shape).compute(scheduler="sync")


def make_held(client, shape):
    """Evenly, which the scheduler does not see to."""
    workers = list(client.nthreads())
    blocks = make_lazy(make_block, shape).blocks
    held = [
        client.persist(block, workers=workers[number % 2], allow_other_workers=True)
        for number, block in enumerate(blocks)
    ]
    wait(held)
    return da.concatenate(held).persist()


def make_targets(X):
    """From 50 of the columns."""
    rng = np.random.default_rng(0)
    coef = np.zeros(X.shape[1])
    coef[rng.choice(X.shape[1], 50, replace=False)] = rng.standard_normal(50)
    signal = np.asarray(X @ coef) / np.linalg.norm(coef)
    return {
        "squared": signal + 0.5 * rng.standard_normal(len(signal)),
        "logistic": (rng.logistic(size=len(signal)) < 3 * signal).astype(float),
    }


def make_model(loss):
    return ss.SparseRegressor() if loss == "squared" else ss.SparseClassifier()


def _reading(log, block):
    with open(log, "a") as file:
        file.write(".")
    return block


def passes(folder):
    """Paths of 50 alphas down to a hundredth of alpha_max, on blocks that count their readings."""
    names = ["wide", "correlated", "collinear", "tall", "square", "sparse"]
    names += ["vandevijver", "20newsgroups"] if folder else []
    header("Data", "Loss", "Last support", "Passes", "Trips", "X, MB", "Sent, MB", "Received, MB")
    with two_workers(), tempfile.TemporaryDirectory() as logs:
        for name in names:
            for loss in "squared", "logistic":
                X, y = load(name, loss, folder and Path(folder))
                log = Path(logs, name + loss)
                lazy = da.from_array(X, (X.shape[0] // 4 + 1, -1), name=False)
                with traffic() as counts:
                    counted = lazy.map_blocks(partial(_reading, log), meta=lazy._meta)
                    path = ss.fit_path(counted, y, loss=loss, alphas=50, eps=0.01)
                size = 12 * X.nnz if sparse.issparse(X) else X.nbytes
                row(
                    name,
                    loss,
                    path.coefs[[-1]].nnz,
                    len(log.read_text()) // lazy.npartitions,
                    counts["trips"],
                    *(f"{each / 1e6:.0f}" for each in (size, counts["sent"], counts["received"])),
                )


def held(_):
    """2 GB that the workers hold, against both cores in one process. A path is timed once."""
    header("X", "Work", "In memory", "On the cluster", "Ratio", "Trips", "Moved, MB")
    with two_workers() as client:
        for shape in HELD_SHAPES:
            lazy = make_held(client, shape)
            X = make_whole(shape)
            for loss, y in make_targets(X).items():
                fits = {
                    "fit": partial(make_model(loss).fit, y=y),
                    "path": partial(ss.fit_path, y=y, loss=loss, alphas=50, eps=0.02),
                }
                for work, fit in fits.items():
                    with traffic() as counts:
                        fit(lazy)
                    runs = 3 if work == "fit" else 1
                    here, there = (best_time(partial(fit, each), 0, runs) for each in (X, lazy))
                    row(
                        f"{shape[0]:,} × {shape[1]:,}",
                        f"{loss} {work}",
                        show(here),
                        show(there),
                        f"{there / here:.2f}×",
                        counts["trips"],
                        f"{(counts['sent'] + counts['received']) / 1e6:.0f}",
                    )
            del lazy, X


def dask_ml(_):
    """ℓ1 logistic regression on 2 GB, to within 1e-6 of the null objective of the best found.

    dask-ml penalises its intercept, so neither side fits one.
    """
    from dask_ml.linear_model import LogisticRegression

    header("X", "Ours", "dask-ml's solver", "Its time", "Its excess objective", "Ratio")
    with two_workers() as client:
        for shape in HELD_SHAPES[2:3]:
            lazy = make_held(client, shape)
            X = make_whole(shape)
            y = make_targets(X)["logistic"]
            labels = da.from_array(y, lazy.chunks[:1]).persist()
            wait(labels)
            model = ss.SparseClassifier(fit_intercept=False)
            ours = best_time(partial(model.fit, lazy, labels))

            def objective(coef, X=X, y=y, alpha=model.alpha_):
                return mean_loss("logistic", X, y, coef, 0.0) + alpha * np.abs(coef).sum()

            least = objective(model.coef_)
            for solver in "proximal_grad", "admm":
                for steps in 2 ** np.arange(1, 10):
                    peer = LogisticRegression(
                        "l1",
                        C=1 / (model.alpha_ * len(y)),
                        fit_intercept=False,
                        solver=solver,
                        max_iter=steps,
                        tol=0,
                    )
                    start = time.perf_counter()
                    with warnings.catch_warnings(action="ignore"):
                        peer.fit(lazy, labels)
                    seconds = time.perf_counter() - start
                    excess = (objective(np.asarray(peer.coef_)) - least) / np.log(2)
                    if excess <= 1e-6 or seconds > 20 * ours:
                        break
                bound = "" if excess <= 1e-6 else "over "
                row(
                    f"{shape[0]:,} × {shape[1]:,}",
                    show(ours),
                    f"{solver}, {steps} steps",
                    show(seconds),
                    f"{excess:.1e}",
                    f"{bound}{seconds / ours:.1f}×",
                )
            del lazy, X


def dictionary(_):
    """One pass over 2,000,000 signals of 64 features, 1 GB, with 128 atoms."""
    header("Signals", "Time", "Held-out objective", "Trips", "Sent, MB", "Received, MB")
    shape, test = (2_000_000, 64), make_block(20_000, 64, 10**6)
    model = ss.DictionaryLearning(128, alpha=1.5)
    with two_workers() as client:
        for name, X in (
            ("In memory", make_whole(shape)),
            ("On the cluster", make_held(client, shape)),
        ):
            with traffic() as counts:
                model.fit(X)
            megabytes_moved = (f"{counts[way] / 1e6:.0f}" for way in ("sent", "received"))
            seconds = best_time(partial(model.fit, X), 0, 1)
            row(name, show(seconds), f"{-model.score(test):.3f}", counts["trips"], *megabytes_moved)


def _write_block(folder, rows, columns, number):
    np.save(Path(folder, f"{number}.npy"), make_block(rows, columns, number))
    return np.zeros((rows, columns), bool)


def _read_block(folder, rows, columns, number):
    return _reading(Path(folder, "log"), np.load(Path(folder, f"{number}.npy")))


def _fit_from_disk(folder, shape, loss):
    """In a process of its own, whose peak memory includes the scheduler's."""
    with two_workers(memory_limit=1.5e9) as client:
        lazy = make_lazy(partial(_read_block, folder), shape)
        y, workers = make_targets(lazy)[loss], set(client.nthreads())
        os.remove(Path(folder, "log"))
        start = time.perf_counter()
        path = ss.fit_path(lazy, y, loss=loss, alphas=50, eps=0.02)
        row(
            f"{shape[0]:,} × {shape[1]:,}",
            loss,
            path.coefs[[-1]].nnz,
            f"{path.gaps.max() / path.null_objective:.1e}",
            len(Path(folder, "log").read_text()) // lazy.npartitions,
            show(time.perf_counter() - start),
            f"{megabytes('VmHWM'):.0f}",
            len(workers - set(client.nthreads())),
        )


def disk(_):
    """Paths to a fiftieth of alpha_max on 8 GB of .npy files, with 1.5 GB for each worker."""
    header(
        "X", "Loss", "Last support", "Gap", "Passes", "Time", "Client's peak, MB", "Workers lost"
    )
    for shape in DISK_SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            make_lazy(partial(_write_block, folder), shape).sum().compute()
            for loss in "squared", "logistic":
                process = multiprocessing.get_context("spawn").Process(
                    target=_fit_from_disk, args=(folder, shape, loss)
                )
                process.start()
                process.join()


if __name__ == "__main__":
    run_sections(__doc__, [passes, held, dask_ml, disk, dictionary])
