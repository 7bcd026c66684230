"""Files are replaced in one step, and bad ones get an error that says what is wrong."""

import errno
import io
import json
import os
import pickle
import stat
import zipfile

import numpy as np
import pytest

import structsparse as ss
from stored_models import FITS, STORED, assert_same, outputs

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def stored(name):
    return STORED / "version1" / f"{name}.npz"


def unpack(name):
    with np.load(stored(name)) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("metadata").item()), arrays


def pack(path, metadata, arrays, write=np.savez):
    write(path, metadata=np.array(json.dumps(metadata).encode()), **arrays)
    return path


def edited(path, name, section, **changes):
    metadata, arrays = unpack(name)
    metadata["content"]["model"][section].update(changes)
    return pack(path, metadata, arrays)


@pytest.mark.parametrize("name", ["model", "model.v2", "modèle 1.NPZ", "m" * 255])
def test_file_lands_at_exactly_the_path(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ss.save(ss.KSupport(3), name)
    assert os.listdir() == [name]
    assert ss.load(name).k == 3


@posix_only
def test_permissions_follow_the_umask_or_the_old_file(path):
    before = os.umask(0o027)
    try:
        ss.save(ss.L1(), path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o600)
    ss.save(ss.L1(), path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
def test_a_link_is_followed_and_a_pipe_is_not_replaced(path):
    link, pipe = path.with_name("latest"), path.with_name("pipe")
    link.symlink_to(path.name)
    ss.save(ss.KSupport(3), link)
    assert link.is_symlink() and ss.load(path).k == 3
    os.mkfifo(pipe)
    with pytest.raises(ValueError, match="not a regular file"):
        ss.save(ss.L1(), pipe)
    assert pipe.is_fifo()


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Full")], ids=repr)
@pytest.mark.parametrize("step", ["numpy.savez", "os.fsync", "os.replace"])
def test_failed_save_leaves_the_old_file_and_no_other(step, error, path, monkeypatch):
    def fail(first, *rest, **arrays):
        if arrays:
            first.write(b"PK")
        raise error

    ss.save(ss.KSupport(3), path)
    before = path.read_bytes()
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(error)):
        ss.save(ss.KSupport(4), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_errors_of_the_file_system_name_the_path(path):
    with pytest.raises(FileNotFoundError, match="model.npz"):
        ss.load(path)
    with pytest.raises(FileNotFoundError, match="inner.npz"):
        ss.save(ss.L1(), path / "inner.npz")
    path.mkdir()
    with pytest.raises(IsADirectoryError, match="model.npz"):
        ss.save(ss.L1(), path)


def test_every_truncation_is_refused(path):
    data = stored("L1").read_bytes()
    for size in range(2, len(data)):
        path.unlink(missing_ok=True)  # far quicker than to overwrite it
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match="model.npz is damaged"):
            ss.load(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    """A small array is read at once with its header, and a large one in parts."""
    penalty = ss.L1(np.arange(2000.0))
    ss.save(penalty, path)
    data, refusals = path.read_bytes(), 0
    positions = [*range(700), *range(700, len(data) - 200, 97), *range(-200, 0)]
    for position in positions:
        damaged = bytearray(data)
        damaged[position] ^= 1 << position % 8
        path.unlink()
        path.write_bytes(damaged)
        try:
            loaded = ss.load(path)
        except ValueError as error:
            assert "damaged" in str(error)
            refusals += 1
        else:
            assert_same(loaded, penalty)
    assert refusals > len(positions) / 2


def written(write, *values, **named):
    buffer = io.BytesIO()
    write(buffer, *values, **named)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"a,b\n1,2\n",
        pickle.dumps(ss.L1()),
        written(np.save, np.ones(3)),
        written(np.savez, coef=np.ones(3)),
        written(np.savez, metadata=np.ones(3)),
        written(np.savez, metadata="notes"),
        written(np.savez, metadata='{"format": "other", "format_version": 7}'),
    ],
    ids=range(8),
)
def test_foreign_file(data, path):
    path.write_bytes(data)
    with pytest.raises(ValueError, match="model.npz .*not a structsparse model"):
        ss.load(path)


def test_a_pickled_array_is_not_unpickled(path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(path.with_name("ran")),)

    metadata, _ = unpack("L1")
    with pytest.raises(ValueError, match="dtype object"):
        ss.load(pack(path, metadata, {"weights": np.array([Marker()])}))
    assert list(path.parent.iterdir()) == [path]


def test_a_header_cannot_claim_more_than_the_file_holds(path):
    pack(path, unpack("L1")[0], {})
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("weights.npy", written(np.lib.format.write_array_header_1_0, header))
    with pytest.raises(ValueError, match="wrong size"):
        ss.load(path)


def test_newer_files(path):
    metadata, arrays = unpack("L1")
    with pytest.raises(ValueError, match="format version 99.*Upgrade"):
        ss.load(pack(path, {"format": "structsparse", "format_version": 99}, {}))
    with pytest.raises(ValueError, match="parameter 'shade' of L1.*Upgrade"):
        ss.load(edited(path, "L1", "parameters", shade=1))
    with pytest.raises(ValueError, match="'quaternion'.*Upgrade"):
        ss.load(edited(path, "L1", "parameters", weights={"quaternion": []}))
    for name in "NewPenalty", "save", "collections.Counter":
        metadata["content"]["model"]["class"] = name
        with pytest.raises(ValueError, match=f"class '{name}'.*Upgrade"):
            ss.load(pack(path, metadata, arrays))


@pytest.mark.parametrize("name", ["SparseRegressorCV", "DictionaryLearning", "MatrixCompletionCV"])
def test_a_parameter_added_since_takes_its_default(name, path):
    metadata, arrays = unpack(name)
    for parameter in "tol", "verbose":
        del metadata["content"]["model"]["parameters"][parameter]
    assert_same(ss.load(pack(path, metadata, arrays)), ss.load(stored(name)))


@pytest.mark.parametrize("name", ["DictionaryLearning", "MatrixCompletion"])
def test_compressed_file_from_a_machine_of_the_other_byte_order(name, path):
    metadata, arrays = unpack(name)
    swapped = {key: array.astype(array.dtype.newbyteorder()) for key, array in arrays.items()}
    loaded = ss.load(pack(path, metadata, swapped, np.savez_compressed))
    assert_same(loaded, ss.load(stored(name)))


#: Arrays whose length nothing else fixes, by the start of their names.
UNTIED = "alphas_", "latent_coef", "cv", "penalty", "random_state", "l1", "dictionary.dict_init"


@pytest.mark.parametrize("name", [name for name in FITS if hasattr(getattr(ss, name), "fit")])
def test_a_missing_or_misshapen_array_is_refused(name, path):
    metadata, arrays = unpack(name)
    for key, array in arrays.items():
        others = {other: arrays[other] for other in arrays if other != key}
        with pytest.raises(ValueError, match="is missing"):
            ss.load(pack(path, metadata, others))
        if key.startswith(UNTIED) or ".penalty" in key:
            continue
        faults = [array[:-1], array[..., :-1], array[None], np.concatenate([array, array])]
        for fault in faults + [array.astype(str)] * (array.dtype.kind == "f"):
            with pytest.raises(ValueError, match="damaged"):
                ss.load(pack(path, metadata, others | {key: fault}))


@pytest.mark.parametrize("name", [name for name in FITS if hasattr(getattr(ss, name), "fit")])
def test_a_missing_entry_is_refused_unless_the_model_works_without_it(name, path):
    model = unpack(name)[0]["content"]["model"]
    for section in "attributes", "state":
        for key in model[section].keys() - {"feature_names_in_"}:
            metadata, arrays = unpack(name)
            del metadata["content"]["model"][section][key]
            try:
                loaded = ss.load(pack(path, metadata, arrays))
            except ValueError as error:
                assert "is missing" in str(error)
            else:
                assert_same(outputs(loaded), outputs(ss.load(stored(name))))


def generator(position):
    inner = {"dict": [["key", "pos"], [[1] * 624, position]]}
    return {"generator": [{"dict": [["bit_generator", "state"], ["MT19937", inner]]}]}


def pattern(indices, starts):
    parts = [[1] * len(indices), "bool"], [indices, "int32"], [starts + [starts[-1]] * 22, "int32"]
    return {"sparse": ["csr", False, [24, 6], *({"indices": part[::-1]} for part in parts)]}


@pytest.mark.parametrize(
    ("name", "section", "changes", "message"),
    [
        ("SparseRegressor", "attributes", {"intercept_": "1"}, "intercept_ cannot be a str"),
        ("SparseRegressor", "attributes", {"loss_": "logistic"}, "loss_ is none of"),
        ("SparseRegressor", "attributes", {"n_features_in_": 7}, "has the shape"),
        ("SparseRegressor", "attributes", {"predict": 1}, "predict cannot be an attribute"),
        ("SparseRegressor", "attributes", {"_held_out_offset": 1}, "cannot be an attribute"),
        ("SparseRegressorCV", "attributes", {"best_index_": 999}, "best_index_"),
        (
            "SparseRegressorCV",
            "parameters",
            {"cv": {"splitter": ["check_cv", {"dict": [[], []]}]}},
            "none of",
        ),
        ("SparsePCA", "parameters", {"random_state": generator(10**9)}, "out of range"),
        ("MatrixCompletion", "attributes", {"alpha_": -1}, "alpha_ cannot be -1"),
        ("MatrixCompletion", "state", {"observed": pattern([0, 6], [0, 1, 2])}, "< 6"),
        ("MatrixCompletion", "state", {"observed": pattern([], [0, 9, 0])}, "indices"),
        ("DictionaryLearning", "state", {"is_masked": True}, "curvatures has the shape"),
        ("DictionaryLearning", "state", {"atom_set": "cube"}, "atom_set is none of"),
        ("MultipleKernelRegressor", "state", {"kernels": ["rbf", "exec"]}, "kernel is none of"),
    ],
    ids=range(14),
)
def test_inconsistent_values(name, section, changes, message, path):
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        ss.load(edited(path, name, section, **changes))


def test_nan_does_not_reach_the_core(path):
    metadata, arrays = unpack("DictionaryLearning")
    arrays["pulls"][0, 0] = np.nan
    with pytest.raises(ValueError, match="pulls has NaN"):
        ss.load(pack(path, metadata, arrays))
