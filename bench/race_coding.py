"""Races sparse coding, dictionary learning and image restoration against the peers.

Needs spams-bin, scikit-image and bm3d.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import skimage
import spams
from threadpoolctl import threadpool_limits

import structsparse as ss
from contest import time_to_accuracy
from race_groups import depth_first
from timing import best_time, header, megabytes, row, run_sections, show
from workloads import PHOTOGRAPHS, patches, photograph

ALPHA = 0.15
ONE = {"numThreads": 1}


def compare(name, count, ours, peer):
    row(name, show(ours / count), show(peer / count), f"{peer / ours:.1f}×")


def objectives(X, atoms, codes, penalty, alpha, mask=1.0):
    codes = codes if isinstance(codes, np.ndarray) else codes.toarray()
    return np.sum((mask * (X - codes @ atoms)) ** 2, axis=1) / 2 + alpha * penalty(codes)


def codes(data):
    """SPAMS scales lassoMask's lambda by the share observed, so every mask here hides as many."""
    header("Codes of 8 × 8 patches", "Ours, a patch", "SPAMS", "Ratio")
    X = patches(20_000, 1)
    atoms = ss.DictionaryLearning(256, alpha=ALPHA).fit(patches(25_000, 0)).components_
    mask = np.random.default_rng(0).permuted(np.tile(np.arange(64) < 32, (len(X), 1)), axis=1)
    ours = partial(ss.sparse_encode, X, atoms, sparse_output=True)
    for name, options, peer, alpha in [
        (
            "Lasso",
            {"alpha": ALPHA},
            partial(spams.lasso, X.T, atoms.T, lambda1=ALPHA, **ONE),
            ALPHA,
        ),
        (
            "Lasso, a third of that alpha",
            {"alpha": ALPHA / 3},
            partial(spams.lasso, X.T, atoms.T, lambda1=ALPHA / 3, **ONE),
            ALPHA / 3,
        ),
        (
            "Lasso, half hidden",
            {"alpha": ALPHA / 2, "mask": mask},
            partial(spams.lassoMask, X.T, atoms.T, mask.T, lambda1=ALPHA, **ONE),
            ALPHA / 2,
        ),
        (
            "Matching pursuit, 10 atoms",
            {"n_nonzero": 10},
            partial(spams.omp, X.T, atoms.T, L=10, **ONE),
            None,
        ),
    ]:
        if alpha is not None:
            found = [
                objectives(X, atoms, each, ss.L1(), alpha, options.get("mask", 1.0))
                for each in (ours(**options), peer().T)
            ]
            assert (found[0] - found[1]).max() <= 1e-6 / 2 and np.median(found[1] - found[0]) < 1e-6
        compare(name, len(X), best_time(partial(ours, **options)), best_time(peer))


def tree_codes(data):
    header("Tree codes, 151 atoms", "Ours, a patch", "SPAMS", "Ratio")
    parents, tree = depth_first(ss.groups.balanced_tree([10, 2, 2, 2]))
    for norm in "l2", "linf":
        compare(norm, 1000, *_race_tree_codes(ss.Tree(parents, norm), tree, patches(1000, 1), 0.05))


def _race_tree_codes(penalty, tree, X, alpha):
    atoms = (
        ss.DictionaryLearning(None, penalty, alpha, max_iter=1).fit(patches(25_000, 0)).components_
    )
    start = np.zeros((len(atoms), len(X)), order="F")
    options = {"loss": "square", "regul": f"tree-{penalty.norm}", "lambda1": alpha, "max_it": 10**5}

    def ours(tol):
        return ss.sparse_encode(X, atoms, penalty, alpha, tol=tol)

    def peer(tol):
        return spams.fistaTree(X.T, atoms.T, start, tree, tol=tol, **options, **ONE).T

    def excess(codes):
        return 2 * (objectives(X, atoms, codes, penalty, alpha) - best).max()

    best = objectives(X, atoms, ours(1e-10), penalty, alpha)
    return time_to_accuracy(ours, excess), time_to_accuracy(peer, excess)


def learning(data):
    """SPAMS makes 8 passes, or 2 for the tree. We take the fewest passes that do as well."""
    header("Dictionary of 25,000 patches", "Held-out objective", "Ours", "SPAMS", "Ratio")
    X, held_out = patches(25_000, 0), patches(10_000, 1)
    parents, tree = depth_first(ss.groups.balanced_tree([10, 2, 2, 2]))
    common = {"verbose": False, "batchsize": 512} | ONE
    for name, count, penalty, alpha, peer in [
        ("256 atoms", 256, ss.L1(), ALPHA, partial(spams.trainDL, iter=8 * 49, **common)),
        (
            "ℓ∞ tree of 151",
            151,
            ss.Tree(parents, "linf"),
            0.05,
            partial(
                spams.structTrainDL, tree=tree, regul="tree-linf", tol=1e-3, iter=2 * 49, **common
            ),
        ),
    ]:

        def score(atoms, penalty=penalty, alpha=alpha):
            return objectives(
                held_out, atoms, ss.sparse_encode(held_out, atoms, penalty, alpha), penalty, alpha
            ).mean()

        theirs = partial(peer, X.T, K=count, lambda1=alpha)
        start = time.perf_counter()
        result = theirs()
        first, goal = time.perf_counter() - start, score(result.T)
        for passes in range(1, 30):
            model = ss.DictionaryLearning(count, penalty, alpha, max_iter=passes)
            if score(model.fit(X).components_) <= goal:
                break
        times = (
            best_time(partial(model.fit, X)),
            min(first, best_time(theirs, 0, 2)) if first < 20 else first,
        )
        row(
            name,
            f"{score(model.components_):.5f} against {goal:.5f}",
            *map(show, times),
            f"{times[1] / times[0]:.1f}×",
        )


def cores(data):
    header("Work", "One core", "Two cores", "Ratio")
    X, tree = patches(100_000, 0), ss.Tree(ss.groups.balanced_tree([10, 2, 2, 2]), "linf")
    flat, nested = (
        ss.DictionaryLearning(256, alpha=ALPHA, max_iter=2),
        ss.DictionaryLearning(None, tree, 0.05, max_iter=1),
    )
    noisy = photograph("camera") + np.random.default_rng(0).normal(0, 25, (512, 512))
    for name, work in {
        "Flat dictionary": lambda: flat.fit(X),
        "Lasso codes": lambda: flat.transform(X),
        "Tree dictionary": lambda: nested.fit(X[:20_000]),
        "Tree codes": lambda: nested.transform(X[:10_000]),
        "Denoising 512 × 512": lambda: ss.image.denoise(noisy, 25),
    }.items():
        times = []
        for threads in 1, 2:
            with threadpool_limits(threads, "openmp"):
                times.append(best_time(work))
        row(name, *map(show, times), f"{times[0] / times[1]:.2f}×")


def _restoration(title, peer_name, damage, ours, peer):
    header(title, "Ours, dB", f"{peer_name}, dB", "Ours, s", f"{peer_name}, s")
    table = []
    for name in PHOTOGRAPHS:
        clean = photograph(name)
        damaged, results = damage(clean, np.random.default_rng(0)), []
        for method in ours, peer:
            start = time.perf_counter()
            error = method(*damaged).clip(0, 255) - clean
            results.append([10 * np.log10(255**2 / np.mean(error**2)), time.perf_counter() - start])
        table.append(np.transpose(results).ravel())
        row(name, *(f"{value:.2f}" for value in table[-1]))
    row("**mean**", *(f"{value:.2f}" for value in np.mean(table, axis=0)))


def denoising(data):
    import bm3d

    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    _restoration(
        "σ = 25",
        "BM3D",
        lambda clean, rng: (clean + rng.normal(0, 25, clean.shape), 25),
        ss.image.denoise,
        partial(bm3d.bm3d, profile=profile),
    )


def inpainting(data):
    def damage(clean, rng):
        mask = rng.random(clean.shape) > 0.7
        return clean * mask, mask

    _restoration(
        "70% missing",
        "Biharmonic",
        damage,
        ss.image.inpaint,
        lambda image, mask: skimage.restoration.inpaint_biharmonic(image, ~mask),
    )


def _restore_large(job):
    rng = np.random.default_rng(0)
    image = np.tile(skimage.data.astronaut(), (6, 8, 1))[:3000, :4000].clip(30, 225)
    image = image - 30 + rng.integers(0, 60, image.shape, np.uint8)
    extra = () if job == "denoise" else (rng.integers(0, 10, image.shape[:2], np.uint8) >= 7,)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    getattr(ss.image, job)(image, *extra)
    return time.perf_counter() - start, megabytes("VmHWM") - before


def large_image(data):
    header("3,000 × 4,000 in colour", "All cores", "Peak beyond the image, MB")
    for job in "denoise", "inpaint":
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak = pool.submit(_restore_large, job).result()
        row(job, show(seconds), f"{peak:.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(
            __doc__, [codes, tree_codes, learning, cores, denoising, inpainting, large_image]
        )
