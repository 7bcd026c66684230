"""Generators of the synthetic problems in the literature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._checks import integer, positive, real
from ._limits import check_memory
from ._typing import Floats


@dataclass(frozen=True, eq=False)
class SyntheticProblem:
    """A sample of y = X·coef + noise, with the population covariance of X's rows."""

    X: Floats
    y: Floats
    coef: Floats
    covariance: Floats

    def excess_error(self, coef: Floats) -> Floats:
        """The expected squared error above the noise, of one vector or of each row."""
        difference = coef - self.coef
        return np.asarray(((difference @ self.covariance) * difference).sum(axis=-1))


def _generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state is not valid: {error}") from None


def make_correlated_blocks(
    n_samples: int = 450,
    spread: float = 0.1,
    random_state: int | np.random.Generator | None = None,
) -> SyntheticProblem:
    """The problem of Argyriou, Foygel and Srebro (2012), as recalled rather than read from them.

    Of 40 features, the first 15 have coefficient 3. They form three blocks of five, each a standard
    normal factor plus noise of standard deviation `spread`. The other features, and the noise in y,
    are independent and standard normal.
    """
    n_samples, spread = integer("n_samples", n_samples), real("spread", spread, 0, 1e70)
    check_memory("n_samples rows", 3, n_samples, 40)
    rng = _generator(random_state)
    X = rng.standard_normal((n_samples, 40))
    X[:, :15] = np.repeat(rng.standard_normal((n_samples, 3)), 5, axis=1) + spread * X[:, :15]
    coef = np.repeat([3.0, 0.0], [15, 25])
    covariance = np.eye(40)
    covariance[:15, :15] = np.kron(np.eye(3), np.ones((5, 5))) + spread**2 * np.eye(15)
    return SyntheticProblem(X, X @ coef + rng.standard_normal(n_samples), coef, covariance)


def make_rectangles(
    n_samples: int = 250, signal_to_noise: float = 0.5, random_state: Any = None
) -> tuple[Floats, Floats, Floats]:
    """Noisy mixtures of three overlapping rectangles on a 20 × 20 grid.

    Returns the noisy signals, the clean ones and the atoms. `signal_to_noise` is a ratio of root
    mean squares. The idea is Jenatton, Obozinski and Bach's (2010); the rectangles are our own.
    """
    check_memory("n_samples rows", 3, integer("n_samples", n_samples), 400)
    rng = _generator(random_state)
    atoms: Floats = np.zeros((3, 20, 20))
    atoms[0, 2:9, 2:10] = atoms[1, 6:14, 8:17] = atoms[2, 12:18, 3:11] = 1
    atoms = atoms.reshape(3, -1)
    mixing = np.array([[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]])
    clean = rng.multivariate_normal(np.zeros(3), mixing, n_samples) @ atoms
    spread = np.sqrt(np.sum(atoms * (mixing @ atoms)) / 400) / positive(
        "signal_to_noise", signal_to_noise
    )
    return clean + rng.normal(0, spread, clean.shape), clean, atoms
