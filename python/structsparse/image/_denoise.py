"""Removing Gaussian noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .. import _core
from .._checks import real
from .._threads import serial_blas
from .._typing import Floats
from ..dictionary.learning import DictionaryLearning
from ._picture import Picture, Window, check_image

# These were chosen on crops of six photographs at σ = 25. Each pair is for grey and for colour.
#: A dictionary is learnt for each of these patch sides. Their mean gains 0.1 dB.
CODING_SIDES = (6, 4), (9, 6), (12, 8)
SHRINKING_SIDES = 7, 4
FILTER_SIDES = 7, 5
#: In units of σ.
LEARNING_ALPHA = 2.6
#: Coding ends at this share of the noise's variance, and the filter assumes this one.
ERROR_SHARE = 1.05
VARIANCE_SHARE = 0.7
#: Shrinking singular values halfway back to the noisy image gains another 0.07 dB.
HALFWAY_VARIANCE = 0.21
#: The noise that the last matching sees. With none, it gathers the pilot's own artefacts.
GUIDE_SHARE = 0.25


def estimate_noise(image: ArrayLike) -> float:
    """The standard deviation of white noise in the image, in its units."""
    with serial_blas:
        return _estimate_noise(Picture.check(check_image(image)))


def _estimate_noise(picture: Picture) -> float:
    """The least eigenvalues of the patches' covariance are the noise's alone. They are the longest
    run whose mean is not above its median (Chen, Zhu and Heng 2015)."""
    if not picture.channels:
        return 0.0
    height, width = picture.pixels.shape[:2]
    side = picture.side(7, 5)
    while side > 1 and (height - side + 1) * (width - side + 1) < 10 * side**2 * len(
        picture.channels
    ):
        side -= 1
    if side == 1:
        raise ValueError(
            f"The image of {height} by {width} is too small to estimate its noise: give sigma"
        )
    patches = picture.sample(side, 30_000, picture.extent)[0]
    # Borders and saturated areas have lost their noise.
    tops = (picture.highs - picture.lows)[picture.channels] / picture.extent
    is_spoilt = ((patches == 0) | (patches == tops)).sum(axis=(1, 2, 3)) > 1
    is_spoilt |= (np.ptp(patches, axis=1) == 0).any(axis=(1, 2)) | (
        np.ptp(patches, axis=2) == 0
    ).any(axis=(1, 2))
    if np.count_nonzero(~is_spoilt) >= max(10 * patches[0].size, len(patches) / 20):
        patches = patches[~is_spoilt]
    # A channel that is a mixture of the others brings no noise of its own.
    spreads, mixtures = np.linalg.eigh(np.atleast_2d(np.cov(patches[:, 0, 0].T)))
    patches = patches @ mixtures[:, spreads >= 1e-9 * spreads[-1]]
    values = np.linalg.eigvalsh(np.cov(patches.reshape(len(patches), -1).T))
    count = next(n for n in range(len(values), 0, -1) if values[:n].mean() <= np.median(values[:n]))
    return float(np.sqrt(max(values[:count].mean(), 0)) * picture.extent)


def denoise(image: ArrayLike, sigma: float | None = None, *, verbose: bool = False) -> NDArray[Any]:
    """The image without its white Gaussian noise, with the same shape and dtype.

    Parameters
    ----------
    image : array of shape (height, width) or (height, width, channels)
        Integers or floats, of any range.
    sigma : float, default=None
        The noise's standard deviation, in the image's units. By default `estimate_noise(image)`.
    verbose : bool, default=False
        Show a progress bar.
    """
    picture = Picture.check(check_image(image))
    with serial_blas:
        sigma = _estimate_noise(picture) if sigma is None else real("sigma", sigma)
        if sigma <= 1e-7 * picture.extent or not picture.channels:
            return picture.original.copy()
        sides = dict.fromkeys(picture.side(*pair) for pair in CODING_SIDES)
        dictionaries = {side: _learn(picture.sample(side, 20_000, sigma)[0]) for side in sides}

        def restore(window: Window) -> Floats:
            return _denoise_tile(picture, picture.tile(window, sigma)[0], dictionaries)

        return picture.restore(restore, sigma, verbose)


def _learn(patches: Floats) -> Floats:
    signals = (patches - patches.mean(axis=(1, 2), keepdims=True)).reshape(len(patches), -1)
    # On a nearly clean image the codes would otherwise be dense, and slow.
    alpha = max(LEARNING_ALPHA, 0.05 * float(np.linalg.norm(signals)) / np.sqrt(len(signals)))
    return DictionaryLearning(256, alpha=alpha, max_iter=1).fit(signals).components_


def _denoise_tile(picture: Picture, noisy: Floats, dictionaries: dict[int, Floats]) -> Floats:
    """The noise has variance 1."""

    def match(guide: Floats, side: int, size: int, stride: int = 4, radius: int = 15) -> Any:
        return _core.Matches(guide.mean(axis=2), noisy.shape[2], side, stride, radius, size)

    blurred = ndimage.gaussian_filter(noisy, (0.6, 0.6, 0))
    coded = np.mean(
        [
            match(blurred, side, 16).code(noisy, atoms, ERROR_SHARE)
            for side, atoms in dictionaries.items()
        ],
        axis=0,
    )
    halfway = (coded + noisy) / 2
    sets = match(halfway, picture.side(*SHRINKING_SIDES), 70, stride=5, radius=20)
    pilot = (coded + sets.shrink(halfway, HALFWAY_VARIANCE)) / 2
    sets = match(pilot + GUIDE_SHARE * (noisy - pilot), picture.side(*FILTER_SIDES), 32)
    return np.asarray(sets.filter(noisy, pilot, VARIANCE_SHARE))
