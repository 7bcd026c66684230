"""Filling missing pixels."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .. import _core
from .._threads import serial_blas
from .._typing import Floats
from ..dictionary.coding import sparse_encode
from ..dictionary.learning import DictionaryLearning
from ..dictionary.signals import check_mask
from ._patches import assemble_patches, extract_patches
from ._picture import Picture, Window, check_image

# These were chosen on crops of six photographs with 70% missing. The unit is the image's range.
SIDES = 8, 6
LEARNING_ALPHA = 0.08
CODING_ALPHA = 0.01
REFINEMENTS = 4
NOISE_VARIANCE = 2e-5


def inpaint(
    image: ArrayLike, mask: ArrayLike | None = None, *, verbose: bool = False
) -> NDArray[Any]:
    """The image with its missing pixels filled, and the others exactly as they were.

    Parameters
    ----------
    image : array of shape (height, width) or (height, width, channels)
        Integers or floats, of any range. The missing pixels may hold anything.
    mask : boolean array of shape (height, width), or that of the image, default=None
        True where the image is observed, which is the reverse of scikit-image and OpenCV. By
        default, the missing pixels are those that are NaN, or masked in a masked array.
    verbose : bool, default=False
        Show a progress bar.
    """
    original = check_image(np.ma.getdata(image) if np.ma.isMaskedArray(image) else image)
    if mask is None:
        if original.dtype.kind != "f" and not np.ma.isMaskedArray(image):
            raise ValueError("An image of integers needs a mask, True where it is observed")
        mask = ~(np.isnan(original) | np.ma.getmask(image))
    if np.shape(mask) not in (original.shape, original.shape[:2]):
        raise ValueError(f"mask has shape {np.shape(mask)}, but image has {original.shape}")
    picture = Picture.check(original, check_mask(mask, np.shape(mask)))
    if not picture.channels and _hides_the_picture(picture):
        warnings.warn(
            "mask keeps pixels of one colour and hides all the detail, so the result is flat. It "
            "must be True where the image is observed: if it marks the damage, invert it.",
            stacklevel=2,
        )
    side, unit = picture.side(*SIDES), picture.usual_extent()
    with serial_blas:
        if picture.channels:
            patches, masks = picture.sample(side, 30_000, unit)
            count = len(patches)
            patches = (patches - _means(patches, masks)).reshape(count, -1)
            model = DictionaryLearning(128, alpha=LEARNING_ALPHA, max_iter=1).fit(
                patches, mask=masks.reshape(count, -1)
            )

        def restore(window: Window) -> Floats:
            tile, is_observed = picture.tile(window, unit)
            return _inpaint_tile(tile, is_observed, model.components_, side)

        return picture.restore(restore, unit, verbose)


def _hides_the_picture(picture: Picture) -> bool:
    hidden = picture.pixels[~np.all(np.asarray(picture.mask), axis=2)]
    return bool(np.isfinite(hidden).all() and (hidden != hidden[:1]).any())


def _means(patches: Floats, masks: NDArray[np.bool_]) -> Floats:
    counts = masks.sum(axis=(1, 2), keepdims=True)
    return np.asarray(patches.sum(axis=(1, 2), keepdims=True) / counts.clip(1))


def _smooth_fill(values: Floats, weights: Floats) -> Floats:
    """A mean of the observed pixels nearby, from ever coarser grids where there are none."""
    near = ndimage.gaussian_filter(weights, (0.7, 0.7, 0))
    total = ndimage.gaussian_filter(values * weights, (0.7, 0.7, 0))
    if max(values.shape[:2]) <= 2:
        return np.asarray(total / np.maximum(near, 1e-300))
    coarse = _smooth_fill((total / np.maximum(near, 1e-300))[::2, ::2], near[::2, ::2])
    spread = ndimage.gaussian_filter(
        coarse.repeat(2, 0).repeat(2, 1)[: len(values), : values.shape[1]], (1, 1, 0)
    )
    return np.asarray((total + 0.01 * spread) / (near + 0.01))


def _smoothness(side: int, channels: int) -> Floats:
    """A covariance of patches that falls with distance, and ties the channels."""
    points = np.indices((side, side)).reshape(2, -1).T
    distances = np.linalg.norm(points[:, None] - points, axis=2) / 3
    return np.kron(0.3 * (1 + distances) * np.exp(-distances), 0.9 + 0.1 * np.eye(channels))


def _inpaint_tile(tile: Floats, mask: NDArray[np.bool_], atoms: Floats, side: int) -> Floats:
    channels = tile.shape[2]
    estimate = np.where(mask, tile, _smooth_fill(tile, mask.astype(float)))
    patches, masks = (extract_patches(each, side, 2) for each in (estimate, mask))
    means = np.tile(patches.reshape(len(patches), -1, channels).mean(axis=1), side * side)
    patches -= means
    means += (
        sparse_encode(patches, atoms, alpha=CODING_ALPHA, mask=masks, sparse_output=True) @ atoms
    )
    estimate = np.where(mask, tile, assemble_patches(means, tile.shape, side, 2))
    del patches, means
    for _ in range(REFINEMENTS):
        sets = _core.Matches(estimate.mean(axis=2), channels, side, stride=6, radius=20, size=48)
        estimate = np.where(
            mask,
            tile,
            sets.interpolate(estimate, mask, _smoothness(side, channels), NOISE_VARIANCE),
        )
    return estimate
