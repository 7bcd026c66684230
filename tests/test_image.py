import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from forms import DENSE_FORMS
from structsparse import image
from structsparse.image import _picture


def make_image(height=64, width=72, channels=0):
    """A disc and stripes on a ramp, from 40 to 215."""
    y, x = np.indices((height, width))
    grey = (
        40
        + 50 * x / width
        + 70 * (np.hypot(y - 25, x - 25) < 14)
        + 25 * (y > 44) * (1 + np.sin(x + y / 2))
    )
    return np.dstack([grey, 255 - grey, 100 + grey / 3][:channels]) if channels else grey


def error(found, clean):
    return np.sqrt(np.mean((found - clean) ** 2))


@pytest.mark.parametrize(
    "shape, size, stride", [((10, 13), 4, 3), ((8, 21, 3), 8, 8), ((5, 5), 5, 1)]
)
def test_patches_make_an_exact_round_trip(shape, size, stride):
    pixels = np.random.default_rng(0).random(shape)
    patches = image.extract_patches(pixels, size, stride)
    assert_array_equal(patches[-1], pixels[-size:, -size:].ravel())
    assert_array_equal(image.assemble_patches(patches, shape, size, stride), pixels)


@pytest.mark.parametrize("channels", [0, 3])
def test_denoising_beats_any_blur(instruction_set, channels):
    clean = make_image(channels=channels)
    noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    assert image.estimate_noise(noisy) == pytest.approx(20, rel=0.05)
    blurs = [ndimage.gaussian_filter(noisy, width, axes=(0, 1)) for width in (0.7, 1, 1.5)]
    assert error(image.denoise(noisy), clean) < 0.6 * min(error(blur, clean) for blur in blurs)


def test_types_units_and_spare_channels():
    noisy = (make_image() + np.random.default_rng(0).normal(0, 10, (64, 72))).round().clip(0, 255)
    expected = image.denoise(noisy, 10)
    for scale, shift in (1e-6, 0), (1e6, -1e12):
        assert (
            error((image.denoise(noisy * scale + shift, 10 * scale) - shift) / scale, expected)
            < 0.3
        )
    rgba = np.dstack([noisy] * 3 + [np.full(noisy.shape, 255)]).astype(np.uint8)
    rgba.flags.writeable = False
    found = image.denoise(rgba, 10)
    assert found.dtype == np.uint8
    assert_allclose(found, np.dstack([expected] * 3 + [rgba[..., 3]]), atol=0.51)
    assert image.denoise(noisy.astype(np.float32), 10).dtype == np.float32


def test_tiles_leave_no_seams(monkeypatch):
    clean = make_image(90, 100)
    rng = np.random.default_rng(0)
    noisy, mask = clean + rng.normal(0, 20, clean.shape), rng.random(clean.shape) < 0.4
    whole = image.denoise(noisy, 20), image.inpaint(clean, mask)
    monkeypatch.setattr(_picture, "TILE_NUMBERS", 40**2)
    for tiled, expected in zip(
        (image.denoise(noisy, 20), image.inpaint(clean, mask)), whole, strict=True
    ):
        assert error(tiled, clean) < 1.1 * error(expected, clean)


@pytest.mark.parametrize("channels", [0, 3])
def test_inpainting_ignores_and_fills_the_gaps(channels):
    clean = make_image(channels=channels)
    mask = np.random.default_rng(0).random(clean.shape[:2]) < 0.4
    results = []
    for filler in np.nan, 1e300:
        damaged = clean.copy()
        damaged[~mask] = filler
        results.append(image.inpaint(damaged, mask))
    assert_array_equal(*results)
    assert_array_equal(results[0][mask], clean[mask])
    nearest = clean[tuple(ndimage.distance_transform_edt(~mask, return_indices=True)[1])]
    assert error(results[0], clean) < 0.7 * error(nearest, clean)


def test_a_hole_wider_than_a_patch():
    clean = np.add.outer(np.arange(80), np.arange(80)).astype(np.uint8)
    mask = np.ones(clean.shape, bool)
    mask[25:55, 25:55] = False
    assert np.abs(image.inpaint(clean * mask, mask) - clean.astype(int)).max() < 15


def test_flat_and_tiny_images():
    flat = np.full((20, 20), 7, np.int16)
    assert_array_equal(image.denoise(flat), flat)
    assert_array_equal(image.denoise(flat, 3), flat)
    assert_array_equal(image.inpaint(flat * np.eye(20, dtype=int), np.eye(20)), flat)
    small = np.random.default_rng(0).normal(5, 1, (3, 4))
    assert image.denoise(small, 1).std() < small.std()
    assert small.min() <= image.inpaint(small, small > 5).min()


def test_bad_input_is_named():
    pixels = make_image()
    for call, message in [
        (lambda: image.denoise(pixels * np.nan), "NaN"),
        (lambda: image.denoise(pixels, -1), "sigma"),
        (lambda: image.denoise(pixels[0]), "shape"),
        (lambda: image.denoise(pixels[:1], 1), "smaller than"),
        (lambda: image.denoise(pixels[:4, :4]), "give sigma"),
        (lambda: image.denoise(np.stack([pixels] * 3)), "channels"),
        (lambda: image.inpaint(pixels, pixels.T > 0), "mask has shape"),
        (lambda: image.inpaint(pixels, pixels < 0), "no observed"),
        (lambda: image.extract_patches(pixels, 100), "smaller than a patch"),
        (lambda: image.extract_patches(pixels, 4, 5), "gaps"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_noise_is_found_despite_borders_and_tints():
    noisy = make_image() + np.random.default_rng(0).normal(0, 20, (64, 72))
    assert image.estimate_noise(np.pad(noisy, 32)) == pytest.approx(20, rel=0.1)
    tinted = noisy[..., None] * [1, 0.9, 0.8]
    assert error(image.denoise(tinted)[..., 0], make_image()) < 8


def test_a_hot_pixel_harms_only_its_neighbours():
    clean = make_image()
    mask = np.random.default_rng(0).random(clean.shape) < 0.5
    hot = clean.copy()
    hot[0, -1], mask[0, -1] = 65535, True
    errors = [error(image.inpaint(each, mask)[30:, :40], clean[30:, :40]) for each in (hot, clean)]
    assert errors[0] < 1.2 * errors[1]


RESTORERS = {
    "denoise": image.denoise,
    "inpaint": lambda pixels: image.inpaint(
        pixels, np.random.default_rng(0).random((26, 28)) < 0.6
    ),
}


@pytest.mark.parametrize("restorer", RESTORERS)
def test_every_form_and_unit_of_image(restorer):
    restore = RESTORERS[restorer]
    pixels = (make_image()[:26, :28] / 3 + np.random.default_rng(0).normal(0, 4, (26, 28))).round()
    expected = restore(pixels)
    for form, convert in (DENSE_FORMS | {"long double": np.longdouble}).items():
        if "object" not in form and "nullable" not in form:
            given = convert(pixels)
            assert_allclose(restore(given), expected, atol=0.51, err_msg=form)
            assert_allclose(np.asarray(given, float), pixels, rtol=0)
    for scale, shift in (1e-6, 0), (1e6, 0), (1, 1e8), (1e-200, 0), (1e200, 0):
        assert error((restore(pixels * scale + shift) - shift) / scale, expected) < 0.1


def test_nan_or_masked_pixels_need_no_mask():
    clean = make_image(24, 24, 3).round()
    mask = np.random.default_rng(0).random(clean.shape) < 0.8
    expected = image.inpaint(clean, mask)
    assert_array_equal(image.inpaint(np.where(mask, clean, np.nan)), expected)
    assert_array_equal(
        image.inpaint(np.ma.array(clean.astype(np.uint8), mask=~mask)), expected.round()
    )
    with pytest.raises(ValueError, match="needs a mask"):
        image.inpaint(clean.astype(np.uint8))


def test_conventions_of_other_libraries_are_noticed():
    pixels = make_image(24, 24, 3).astype(np.uint8)
    scratch = np.eye(24, dtype=bool)
    pixels[scratch] = 255
    with pytest.warns(UserWarning, match="invert it"):
        image.inpaint(pixels, scratch)
    with pytest.warns(UserWarning, match="image's units"):
        image.denoise(pixels, 20 / 255)
    with pytest.raises(TypeError, match="not a path"):
        image.denoise("photograph.png")
