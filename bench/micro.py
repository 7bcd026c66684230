"""Times the proximal operators through Python, on one thread, against NumPy and the peers."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from reference import k_support, separable, structured
from structsparse import groups
from structsparse.penalties import (
    L1,
    ElasticNet,
    Group,
    KSupport,
    LatentGroup,
    OverlappingGroup,
    Tree,
)
from timing import best_time, header, row, run_sections, show

rng = np.random.default_rng(0)
STEP = 0.5


def against_numpy(data):
    header("Operator", "d", "Ours", "NumPy", "Ratio")
    for d in 100, 10**6:
        v, k = rng.standard_normal(d), d // 10
        cases = {
            "ℓ1 prox": (
                partial(L1().prox, v, STEP),
                partial(separable.prox_elastic_net, v, 1, STEP),
            ),
            "elastic-net prox": (
                partial(ElasticNet().prox, v, STEP),
                partial(separable.prox_elastic_net, v, 0.5, STEP),
            ),
            "k-support prox": (
                partial(KSupport(k).prox, v, STEP),
                partial(k_support.prox_squared, v, k, STEP),
            ),
            "k-support norm": (partial(KSupport(k).norm, v), partial(k_support.norm, v, k)),
            "k-support dual norm": (
                partial(KSupport(k).dual_norm, v),
                partial(k_support.dual_norm, v, k),
            ),
        }
        for name, (ours, plain) in cases.items():
            np.testing.assert_allclose(ours(), plain(), atol=1e-6)
            times = best_time(ours), best_time(plain)
            row(name, f"{d:,}", *map(show, times), f"{times[1] / times[0]:.1f}×")


def structured_against_numpy(data):
    header("Prox of 500 vectors", "Ours", "NumPy", "Ratio")
    parents = groups.balanced_tree([10, 2, 2, 2])
    v = np.random.default_rng(0).standard_normal((500, len(parents)))
    disjoint = np.array_split(np.arange(len(parents)), 15)
    windows = [list(window) for window in groups.windows(len(parents), 6, 3)]
    unit = np.ones(len(windows))
    cases = {
        "LatentGroup": (
            LatentGroup(windows, unit),
            partial(structured.prox_latent, v, windows, STEP),
        )
    }
    for norm in "l2", "linf":
        cases |= {
            f"Group {norm}": (
                Group(disjoint, norm, np.ones(15)),
                partial(structured.prox_nested, v, disjoint, STEP, norm),
            ),
            f"Tree {norm}": (
                Tree(parents, norm),
                partial(structured.prox_nested, v, structured.subtrees(parents), STEP, norm),
            ),
            f"OverlappingGroup {norm}": (
                OverlappingGroup(windows, norm, unit),
                partial(structured.prox_overlapping, v, windows, STEP, norm),
            ),
        }
    for name, (penalty, plain) in sorted(cases.items()):
        np.testing.assert_allclose(penalty.prox(v, STEP), plain(), atol=1e-5)
        times = best_time(partial(penalty.prox, v, STEP)), best_time(plain, 0, 1)
        row(name, *map(show, times), f"{times[1] / times[0]:.1f}×")


def k_support_prox(data):
    """Each cell is the slowest of three steps."""
    v = rng.standard_normal(10**6)
    others = [np.sort(v), np.full(v.size, 0.7), rng.standard_cauchy(v.size)]
    sorting = best_time(partial(np.sort, v))
    header("k", "Gaussian", "Against `np.sort`", "Against modopt", "Sorted", "Constant", "Cauchy")
    for k in 1, 100, 10**4, 5 * 10**5, 10**6 - 1:
        ours, *times = (
            max(
                best_time(partial(KSupport(k).prox, each, step), 0.05)
                for step in (1e-3, STEP, 100.0)
            )
            for each in (v, *others)
        )
        peer = np.nan
        if find_spec("modopt"):
            from modopt.opt.proximity import KSupportNorm

            peer = best_time(partial(KSupportNorm(STEP, k).op, v))
        row(
            f"{k:,}", show(ours), f"{sorting / ours:.1f}×", f"{peer / ours:.0f}×", *map(show, times)
        )


def k_support_scaling(data):
    header("d", "Prox, k = d/100", "ns an entry", "`v.copy()`, ns an entry")
    for d in 10 ** np.arange(4, 9):
        v = rng.standard_normal(d)
        seconds = best_time(partial(KSupport(d // 100).prox, v, STEP))
        row(
            f"{d:,}",
            show(seconds),
            f"{seconds / d * 1e9:.2f}",
            f"{best_time(v.copy) / d * 1e9:.2f}",
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(
            __doc__, [against_numpy, structured_against_numpy, k_support_prox, k_support_scaling]
        )
