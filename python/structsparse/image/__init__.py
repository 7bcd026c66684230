"""Restoring images with a dictionary learnt from the damaged image itself."""

from ._denoise import denoise
from ._inpaint import inpaint
from ._noise import estimate_noise
from ._patches import assemble_patches, extract_patches

__all__ = ["assemble_patches", "denoise", "estimate_noise", "extract_patches", "inpaint"]
