"""`save` and `load`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np

from .archive import read_array, write_arrays
from .codec import Decoder, Encoder
from .models import FAMILY_OF, NewerFileError
from .shapes import require

FORMAT = "structsparse"
#: Raise it when a release writes what earlier ones would misread, and keep reading the older ones.
FORMAT_VERSION = 1
METADATA = "metadata"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a fitted estimator, a penalty or a `Path` to one .npz file, at exactly `path`.

    A file that is already there is replaced in one step, or if anything fails, left as it was.

    Raises
    ------
    TypeError
        If the model holds code, such as a function for `scoring`. The error names the parameter.
    """
    from .. import __version__

    if type(model) not in FAMILY_OF:
        raise TypeError(
            "save(model, path) takes an estimator, a penalty or a Path of structsparse's own, not "
            f"a {type(model).__name__}. For a pipeline or a subclass, use pickle."
        )
    encoder = Encoder(reserved=METADATA)
    content = encoder.encode(model)
    with _explaining(f"This {type(model).__name__} cannot be saved, as it would not load"):
        Decoder(encoder.arrays.__getitem__).decode(content)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
    text = json.dumps(header | {"content": content}, allow_nan=False, separators=(",", ":"))
    write_arrays(os.fsdecode(path), {METADATA: np.array(text.encode())} | encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads what `save` wrote, in this release or an earlier one. It runs no code from the file.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer release.
    """
    path = os.fsdecode(path)
    with open(path, "rb") as file:
        if not is_zipfile(file):
            file.seek(0)
            if file.read(2) == b"PK":
                raise ValueError(f"{path} is damaged: it has been cut short, or its end is corrupt")
            raise ValueError(f"{path} is not a structsparse model: it is not an .npz archive")
        with _explaining(f"{path} is damaged, or is not a structsparse model"):
            try:
                return _read(ZipFile(file))
            except NewerFileError as error:
                unknown = error
    raise ValueError(
        f"{path} has {unknown}, which this release does not know. "
        "Upgrade structsparse to read a file from a newer one."
    )


def _read(archive: ZipFile) -> Any:
    stored = read_array(archive, METADATA)
    try:
        metadata = json.loads(stored.item())
    except (TypeError, ValueError) as error:
        raise ValueError(f"its metadata is not JSON ({error})") from None
    is_ours = isinstance(metadata, dict) and metadata.get("format") == FORMAT
    require(is_ours, f"its metadata does not give the format as {FORMAT!r}")
    version = metadata["format_version"]
    require(type(version) is int and version > 0, f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise NewerFileError(f"the format version {version}")
    model = Decoder(partial(read_array, archive)).decode(metadata["content"])
    require(type(model) in FAMILY_OF, "it holds no model")
    return model


@contextmanager
def _explaining(summary: str) -> Iterator[None]:
    """Bad content can fail in any way, in `zipfile`, `json`, NumPy or a constructor."""
    try:
        yield
    except (MemoryError, ImportError):  # these are the machine's lack, and not the content's
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{summary}: {cause}") from error
