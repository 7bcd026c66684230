"""The level of an image's noise."""

import numpy as np
from numpy.typing import ArrayLike

from .._threads import serial_blas
from ._picture import Picture, check_image


def estimate_noise(image: ArrayLike) -> float:
    """The standard deviation of white noise in the image, in its units."""
    with serial_blas:
        return noise_of(Picture.check(check_image(image)))


def noise_of(picture: Picture) -> float:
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
