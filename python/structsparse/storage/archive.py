"""An .npz file of arrays: written whole or not at all, and checked as it is read."""

import errno
import math
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

#: Booleans, numbers, times and fixed-width text: the dtypes that NumPy stores without pickle.
PLAIN_DTYPE_KINDS = "biufcMmSU"


def write_arrays(path: str, arrays: Mapping[str, Any]) -> None:
    try:
        with _replacing(Path(os.path.realpath(path))) as file:
            np.savez(file, **arrays)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, path) from None  # not the temporary name


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A new file, which takes the target's place and permissions once it is whole on disk."""
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    if target.exists() and not target.is_file():
        raise ValueError(f"{target} is not a regular file, so a model cannot replace it")
    temporary = target.parent / f".structsparse-{secrets.token_hex(8)}.tmp"
    try:
        with open(temporary, "xb") as file:
            if target.is_file():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def read_array(archive: ZipFile, name: str) -> NDArray[Any]:
    """In this machine's byte order.

    The header must account for every byte. So no more is allocated than the member holds, and the
    reading reaches its end, where `zipfile` compares the checksum.
    """
    try:
        member = archive.getinfo(f"{name}.npy")
    except KeyError:
        raise ValueError(f"the array {name!r} is missing") from None
    with archive.open(member) as stream:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in PLAIN_DTYPE_KINDS:
            raise ValueError(f"the array {name!r} has the dtype {dtype}, which is never stored")
        if stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"the array {name!r} has the wrong size for its shape {shape}")
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
