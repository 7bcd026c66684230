"""Removing Gaussian noise."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .. import _core
from .._checks import real
from .._team import Team, Work
from .._threads import serial_blas
from .._typing import Floats
from ..dictionary.learning import DictionaryLearning
from ._noise import noise_of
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
#: The standard deviation of the error of rounding to integers.
ROUNDING_NOISE = 12**-0.5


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
    if sigma is not None:
        sigma = real("sigma", sigma)
        if picture.original.dtype.kind in "iu" and 0 < sigma < ROUNDING_NOISE:
            warnings.warn(
                f"sigma={sigma:.3g} is below the rounding of an image of integers, so little will "
                f"change. It is in the image's units, and the values span {picture.extent:g}.",
                stacklevel=2,
            )
    with serial_blas:
        sigma = noise_of(picture) if sigma is None else sigma
        if sigma <= 1e-7 * picture.extent or not picture.channels:
            return picture.original.copy()
        # Side by side, the longest first: much of one short fit is serial.
        sides = sorted({picture.side(*pair) for pair in CODING_SIDES}, reverse=True)
        learnt = Team(_core.max_threads()).map(_learn, [(picture, side, sigma) for side in sides])
        dictionaries = dict(zip(sides, learnt, strict=True))

        def restore(window: Window) -> Floats:
            return _denoise_tile(picture, picture.tile(window, sigma)[0], dictionaries)

        return picture.restore(restore, sigma, verbose)


def _learn(picture: Picture, side: int, sigma: float) -> Work[Floats]:
    yield 0
    patches = picture.sample(side, 20_000, sigma)[0]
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
