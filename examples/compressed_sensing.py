"""Recovery of a sparse signal against the number of measurements, with no matrix in memory.

The measurements are random rows of the discrete cosine transform, without noise. Each method
returns the consistent signal of least norm, which a tiny alpha approaches.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from scipy.fft import dct, idct
from scipy.sparse.linalg import LinearOperator

import structsparse as ss

LENGTH, NONZEROS = 512, 20
MEASUREMENTS = range(30, 151, 10)
PENALTIES = {
    "lasso": ss.L1(),
    "k-support, k = 5": ss.KSupport(5, squared=False),
    f"k-support, k = {NONZEROS}": ss.KSupport(NONZEROS, squared=False),
}
AMPLITUDES = {
    "Equal amplitudes": lambda rng: rng.choice([-1.0, 1.0], NONZEROS),
    "Gaussian amplitudes": lambda rng: rng.standard_normal(NONZEROS),
}


def partial_cosine_transform(rows):
    def measure(signals):
        return dct(signals, axis=0, norm="ortho")[rows]

    def spread(values):
        spectra = np.zeros((LENGTH, *values.shape[1:]))
        spectra[rows] = values
        return idct(spectra, axis=0, norm="ortho")

    return LinearOperator((len(rows), LENGTH), measure, spread, measure, float, spread)


def relative_error(penalty, amplitudes, n_measurements, seed):
    rng = np.random.default_rng(seed)
    signal = np.zeros(LENGTH)
    signal[rng.choice(LENGTH, NONZEROS, replace=False)] = amplitudes(rng)
    X = partial_cosine_transform(rng.choice(LENGTH, n_measurements, replace=False))
    path = ss.fit_path(X, X @ signal, penalty, alphas=10, eps=1e-4, fit_intercept=False, tol=1e-9)
    return np.linalg.norm(path.coefs.toarray()[-1] - signal) / np.linalg.norm(signal)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--picture", default="compressed_sensing.png")
    arguments = parser.parse_args()

    figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
    for ax, (kind, amplitudes) in zip(axes, AMPLITUDES.items(), strict=True):
        print(f"\n{kind}: percent recovered to within 1%")
        print(f"{'measurements':<18}", *(f"{count:4}" for count in MEASUREMENTS))
        for name, penalty in PENALTIES.items():
            errors = np.array(
                [
                    [
                        relative_error(penalty, amplitudes, count, seed)
                        for seed in range(arguments.trials)
                    ]
                    for count in MEASUREMENTS
                ]
            )
            print(
                f"{name:<18}", *(f"{100 * share:4.0f}" for share in np.mean(errors < 0.01, axis=1))
            )
            ax.plot(
                MEASUREMENTS,
                errors.mean(axis=1),
                "o-",
                markersize=8 if name == "lasso" else 3,
                label=name,
            )
        ax.set(title=kind, xlabel="measurements")
    axes[0].set_ylabel("mean relative error")
    axes[0].legend(frameon=False)
    figure.savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
