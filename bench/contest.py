"""Time to equal accuracy: each contender climbs a ladder of its own tolerances."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from reference.losses import mean_loss
from timing import best_time

PEERS = Path(__file__).parent / "peers"
#: A run counts if its objective is this near the best, as a share of the null model's, everywhere.
ACCURACY = 1e-6
#: A contender is stopped once a run takes this many times as long as the fastest peer so far.
PATIENCE = 1.5
LONGEST_RUN = 120


def half_decades(first, last):
    return 10.0 ** -np.arange(first, last + 0.1, 0.5)


LADDERS = {
    "structsparse": half_decades(2, 8),
    "glmnet": half_decades(5, 16),
    "adelie": half_decades(5, 16),
    "sklearn": half_decades(2, 10),
    "celer": half_decades(2, 10),
    "skglm": half_decades(2, 10),
    "lars": [0.0],
}


@dataclass
class Job:
    X: object
    y: np.ndarray
    loss: str
    alphas: np.ndarray
    #: The name and parameters of our penalty, and its value in NumPy.
    penalty: tuple[str, dict]
    value: Callable
    null_objective: float
    #: What the peers need to know.
    options: dict = field(default_factory=dict)

    def objectives(self, coefs, intercepts):
        return np.array(
            [
                self.data_fit(coef, intercept) + alpha * self.value(coef)
                for alpha, coef, intercept in zip(self.alphas, coefs, intercepts, strict=True)
            ]
        )

    def data_fit(self, coef, intercept):
        return mean_loss(self.loss, self.X, self.y, coef, intercept)

    def write(self, folder):
        is_sparse = sparse.issparse(self.X)
        settings = {"loss": self.loss, "alphas": self.alphas.tolist(), "penalty": self.penalty}
        (folder / "job.json").write_text(
            json.dumps(settings | {"sparse": is_sparse} | self.options)
        )
        self.y.T.tofile(folder / "y")
        self.alphas.tofile(folder / "alphas")
        if is_sparse:
            sparse.save_npz(folder / "X.npz", self.X, compressed=False)
            columns = self.X.tocsc()
            columns.indptr.astype(np.int32).tofile(folder / "indptr")
            columns.indices.astype(np.int32).tofile(folder / "indices")
            columns.data.tofile(folder / "values")
        else:
            np.save(folder / "X.npy", self.X)
            np.ascontiguousarray(self.X.T).tofile(folder / "values")


class Process:
    """A contender on one thread, which runs once for each tolerance that it reads."""

    def __init__(self, command):
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            environment.pop(variable, None)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )
        if self.process.stdout.readline() != "ready\n":
            raise OSError("it did not start")

    def time(self, tol, limit):
        """The seconds of one run, or infinity if it passes the limit."""
        print(tol, file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], limit)[0]:
            return np.inf
        line = self.process.stdout.readline()
        if not line:
            raise OSError("the contender crashed")
        return float(line)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()


class Worker(Process):
    """A contender at a path."""

    def __init__(self, name, job, folder):
        command = [os.environ.get(f"{name.upper()}_PYTHON", sys.executable), PEERS / "worker.py"]
        command += [name, folder]
        if name == "glmnet":
            command = [os.environ.get("RSCRIPT", "Rscript"), PEERS / "worker.R", folder, job.loss]
            command += [str(job.options["l1_ratio"]), str(job.options.get("outputs", 1))]
        super().__init__(command)
        self.job, self.folder = job, folder

    def objectives(self):
        count = len(self.job.alphas)
        coefs, intercepts = (np.fromfile(self.folder / name) for name in ("coefs", "intercepts"))
        if not intercepts.size or intercepts.size % count:  # the path ended early
            return np.full(count, np.inf)
        return self.job.objectives(coefs.reshape(count, -1), intercepts.reshape(count, -1))

    def excess(self, best):
        excess = (self.objectives() - best) / self.job.null_objective
        if excess.min() < -ACCURACY / 100:
            raise AssertionError("A contender found a lower objective than a certified fit")
        return excess.max()


def race(job, contenders):
    """Each contender's best of three at its loosest accurate tolerance, in seconds.

    Infinity means that it was stopped. "default" is structsparse at its default tolerance.
    """
    times = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job.write(folder)
        with Worker("structsparse", job, folder) as worker:
            worker.time(1e-9, None)
            best = worker.objectives()
            times["default"] = min(worker.time(1e-6, None) for _ in range(3))
        for contender in contenders:
            peers = [
                time for other, time in times.items() if other not in ("default", "structsparse")
            ]
            limit = min([LONGEST_RUN] + [0.05 + PATIENCE * time for time in peers])
            try:
                with Worker(contender, job, folder) as worker:
                    times[contender] = climb(
                        worker, LADDERS[contender], partial(worker.excess, best), limit
                    )
            except OSError as error:
                print(f"Skipping {contender}: {error}", file=sys.stderr)
    return times


def climb(process, ladder, excess, limit):
    """`excess()` tells how far the last run is from the best, as a share of the null objective."""
    for rung, tol in enumerate(ladder):
        # The first run is not warm.
        seconds = process.time(tol, limit if rung else limit + 2)
        if seconds == np.inf:
            break
        if excess() <= ACCURACY:
            return min([seconds] + [process.time(tol, None) for _ in range(2)])
    return np.inf


def time_to_accuracy(solve, excess):
    """The same for a contender in this process: `excess` judges what `solve(tol)` returns."""
    for tol in half_decades(1, 14):
        start = time.perf_counter()
        if excess(solve(tol)) <= ACCURACY:
            return best_time(partial(solve, tol))
        if time.perf_counter() - start > LONGEST_RUN / 10:
            break
    return np.inf
