"""Denoises a photograph, removes text printed over another, and draws restoration.png.

Needs scikit-image, whose public-domain photographs it uses.
"""

import numpy as np
import skimage
from matplotlib import pyplot
from PIL import Image, ImageDraw, ImageFont

import structsparse as ss

LINE = "Sparse codes on a learnt dictionary fill the gaps. "


def psnr(image, clean):
    return 10 * np.log10(255**2 / np.mean((image.astype(float) - clean) ** 2))


def text_mask(shape):
    """False under the letters."""
    page = Image.new("1", shape[1::-1], 1)
    for number, top in enumerate(range(0, shape[0], 26)):
        ImageDraw.Draw(page).text((-37 * number, top), 4 * LINE, 0, ImageFont.load_default(22))
    return np.asarray(page)


def main():
    camera, cat = skimage.data.camera(), skimage.data.chelsea()
    noisy = camera + np.random.default_rng(0).normal(0, 25, camera.shape)
    mask = text_mask(cat.shape)
    printed = np.where(mask[..., None], cat, np.uint8([255, 0, 0]))
    panels = [
        ("noise of 25", noisy, camera),
        ("denoised", ss.image.denoise(noisy), camera),
        (f"text over {np.mean(~mask):.0%}", printed, cat),
        ("inpainted", ss.image.inpaint(printed, mask), cat),
    ]
    figure, axes = pyplot.subplots(1, 4, figsize=(12, 3.3), layout="constrained")
    for ax, (title, image, clean) in zip(axes, panels, strict=True):
        print(title := f"{title}: {psnr(image, clean):.1f} dB")
        ax.imshow(image[40:290, 120:370], cmap="gray", vmin=0, vmax=255)
        ax.set_title(title)
        ax.set_axis_off()
    figure.savefig("restoration.png", dpi=80)


if __name__ == "__main__":
    main()
