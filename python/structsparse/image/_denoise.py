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
import os
T=lambda n,d: type(d)(os.environ.get(n,d))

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
    while side > 1 and (height - side + 1) * (width - side + 1) < 10 * side**2 * len(picture.channels):
        side -= 1
    if side == 1:
        raise ValueError(f"The image of {height} by {width} is too small to estimate its noise: give sigma")
    patches = picture.sample(side, 30_000, picture.extent)[0]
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
        side = picture.side(T("S1",8), T("S1",6))
        patches = picture.sample(side, T("NP",20_000), sigma)[0]
        patches -= patches.mean(axis=(1, 2), keepdims=True)
        model = DictionaryLearning(T("K",128), alpha=T("AL",3.0), max_iter=1).fit(patches.reshape(len(patches), -1))

        def restore(window: Window) -> Floats:
            return _denoise_tile(picture.tile(window, sigma)[0], model.components_, side, picture.side(T("S2",7), T("S2",5)))

        return picture.restore(restore, sigma, verbose)


def _denoise_tile(noisy: Floats, atoms: Floats, side: int, filter_side: int) -> Floats:
    """The noise has variance 1."""
    channels = noisy.shape[2]
    guide = ndimage.gaussian_filter(noisy.mean(axis=2), T("GB",0.6))
    estimate = _core.Matches(guide, channels, side, T("ST1",4), T("R1",15), T("N1",16)).code(noisy, atoms, T("ERR",1.05))
    for it in range(T("IT",2)):
        sets = _core.Matches(estimate.mean(axis=2), channels, filter_side, T("ST2",4), T("R2",15), T("N2",32))
        pilot=estimate+T("FB",0.0)*(noisy-estimate)
        estimate = sets.filter(noisy, pilot, T("VA",0.8) if it==0 else T("VB",0.5))
    return estimate
