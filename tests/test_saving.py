"""What is saved comes back the same, now and from the files of every format version."""

import copy
import datetime
import json
import pickle
import subprocess
import sys
from collections import defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction
from functools import cache
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer, r2_score
from sklearn.pipeline import make_pipeline

import catalog
import structsparse as ss
from problems import make_data
from stored_models import (
    FITS,
    FRAME,
    GAPS,
    KINDS,
    MASK,
    NAMES,
    STORED,
    X,
    Y,
    assert_same,
    outputs,
    y,
)
from structsparse.storage.files import FORMAT_VERSION
from structsparse.storage.forms import BIT_GENERATORS, SPLITTERS

ESTIMATORS = [name for name in FITS if hasattr(getattr(ss, name), "fit")]
STORED_FILES = sorted(STORED.glob("version*/*.npz"))


@cache
def fitted(name):
    return FITS[name]()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


@pytest.fixture
def reload(path):
    def reload(model):
        ss.save(model, path)
        return ss.load(path)

    return reload


def refit(model):
    if hasattr(model, "recommend"):
        return model.fit(GAPS)
    return model.fit(FRAME, KINDS if hasattr(model, "classes_") else np.abs(y).round())


def test_every_public_class_has_a_stored_file():
    """For a new class, add a fit to stored_models.py and run that file."""
    public = {name for name in ss.__all__ if isinstance(getattr(ss, name), type)}
    assert set(FITS) == public
    assert {file.stem for file in STORED.glob(f"version{FORMAT_VERSION}/*.npz")} == public


@pytest.mark.parametrize("file", STORED_FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_stored_file_gives_what_its_model_gave(file):
    model = ss.load(file)
    assert type(model) is getattr(ss, file.stem)
    expected, found = json.loads(file.with_suffix(".json").read_text()), outputs(model)
    # These are solved anew to a duality gap, which bounds the square of the error.
    is_solved = file.stem in ("DictionaryLearning", "TopicTree", "OverlappingGroup", "LatentGroup")
    assert expected
    for method, values in expected.items():
        if found[method].dtype.kind == "f":
            assert_allclose(found[method], values, rtol=0, atol=1e-3 if is_solved else 1e-9)
        else:
            assert found[method].tolist() == values
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(X).n_iter_ == 3


@pytest.mark.parametrize("way", ["file", "pickle", "deepcopy"])
@pytest.mark.parametrize("name", FITS)
def test_copy_has_the_same_state_and_outputs(name, way, reload):
    model = fitted(name)
    ways = {"file": reload, "pickle": lambda model: pickle.loads(pickle.dumps(model))}
    twin = ways.get(way, copy.deepcopy)(model)
    assert_same(twin, model)
    assert_same(outputs(twin), outputs(model))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_loaded_model_refits_as_the_original_does(name, reload):
    model = copy.deepcopy(fitted(name))
    if hasattr(model, "warm_start"):
        model.set_params(warm_start=True)
    loaded = reload(model)
    assert_same(clone(loaded).get_params(), clone(model).get_params())
    assert_same(refit(loaded), refit(model))


@pytest.mark.parametrize("penalty", catalog.PENALTIES, ids=catalog.name)
def test_warm_start_resumes_at_the_optimum(penalty, reload):
    data = make_data(40, catalog.SIZE)
    model = ss.SparseRegressor(penalty, 0.05, tol=1e-8, warm_start=True).fit(*data)
    loaded = reload(model)
    assert_same(loaded, model)
    assert loaded.set_params(tol=1e-6).fit(*data).n_iter_ == 1


@pytest.mark.parametrize(
    "masks", [(None, None), (MASK, None), (None, MASK)], ids=["no mask", "before", "after"]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"n_nonzero": 2}, {"penalty": "one-hot"}, {"penalty": ss.Tree([-1, 0, 0, 1])}],
    ids=str,
)
def test_dictionary_goes_on_learning(options, masks, reload):
    model = ss.DictionaryLearning(4, batch_size=5, **options).partial_fit(X, mask=masks[0])
    loaded, before = reload(model), model.components_
    for each in model, loaded:
        each.partial_fit(X[::-1] ** 2, mask=masks[1]).partial_fit(X[:7])
    assert_same(loaded, model)
    assert not np.array_equal(loaded.components_, before)


def test_completion_folds_in_before_and_after(reload):
    model = copy.deepcopy(fitted("MatrixCompletion")).fold_in([7, 7], NAMES[:2], [1, 3])
    loaded = reload(model)
    for each in model, loaded:
        each.fold_in([("new", 1)], NAMES[:1], [2])
    assert_same(loaded, model)
    assert sorted(loaded.recommend(7)) == sorted(NAMES[2:])


def test_completion_of_rank_zero(reload):
    model = ss.MatrixCompletion(1e9).fit(GAPS)
    assert model.rank_ == 0
    assert_same(outputs(reload(model)), outputs(model))


DAYS = pd.date_range("2024-10-26", periods=3)
LABELS = {
    "strings": np.array(["", "é\n", "\U0001f600"]),
    "string column": pd.Series(["nan", "é\0", "\U0001f600"]),
    "bytes": np.array([b"a", b"\xff", b"c"]),
    "large integers": np.array([0, 2**63, 2**64 - 1], np.uint64),
    "mixed": np.fromiter([1, "1", (1, ("a", 2.5))], object),
    "categories": pd.Categorical(["b", "a", "c"], ["c", "b", "a", "unused"], ordered=True),
    "bins": pd.cut([0.5, 1.5, 2.5], [0, 1, 2, 3]),
    "nullable": pd.array([1, 2, 3], "Int32"),
    "days": DAYS,
    "zoned days": DAYS.tz_localize("Europe/Paris"),
    "dates": DAYS.date,
    "months": pd.period_range("2024-01", periods=3, freq="M"),
    "spans": DAYS - DAYS[0],
    "uuids": np.array([UUID(int=i) for i in range(3)]),
    "decimals": np.array([Decimal(i) / 10 for i in range(3)]),
    "pairs": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_as_tasks_ids_and_columns(kind, reload):
    labels = LABELS[kind]
    repeated = labels.take(np.arange(24) % 3)
    model = ss.SparseRegressor(ss.MultiTask()).fit(X, y, task=repeated)
    assert_same(reload(model), model)
    assert_array_equal(reload(model).predict(X, task=repeated), model.predict(X, task=repeated))

    cells = repeated, np.arange(24) // 3
    model = ss.MatrixCompletion(0.5).fit_cells(*cells, y)
    assert_same(reload(model), model)
    assert_array_equal(reload(model).predict_cells(*cells), model.predict_cells(*cells))

    if kind != "mixed":  # scikit-learn refuses such columns
        model = ss.SparseRegressor(ss.MultiTask()).fit(pd.DataFrame(X[:, :3], columns=labels), Y)
        assert_same(reload(model), model)


@pytest.mark.parametrize("kind", ["strings", "string column", "categories", "nullable", "days"])
def test_labels_as_classes(kind, reload):
    model = ss.SparseClassifier().fit(X, LABELS[kind].take(y.argsort().argsort() // 8))
    assert_same(reload(model).predict(X), model.predict(X))


def test_repeated_column_names(reload):
    frame = FRAME.set_axis(["a", "a", "b", "c", "c", "c"], axis=1)
    model = ss.SparseRegressor().fit(frame, y)
    assert_array_equal(reload(model).predict(frame), model.predict(frame))
    with pytest.raises(ValueError, match="names"):
        reload(model).predict(FRAME)


PARIS = ZoneInfo("Europe/Paris")
VALUES = [
    [None, True, 10**30, -0.0, 5e-324, 0.1 + 0.2, np.inf, -np.inf, np.nan, "\ud800", "inf"],
    [np.True_, np.int8(-3), np.uint64(2**64 - 1), np.float16(0.1), np.float32("nan")],
    [np.float64("-inf"), np.str_("é"), np.str_(""), np.bytes_(b"\xff"), b"\0", Fraction(1, 3)],
    [np.datetime64("2024-01-01T00:00:00.000000001"), np.datetime64("NaT", "s")],
    [np.timedelta64(3, "2D"), datetime.timedelta(-1, 2, 3), datetime.time(1, 2)],
    [datetime.datetime(2024, 10, 27, 2, 30, tzinfo=zone) for zone in (None, datetime.UTC, PARIS)],
    datetime.datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=1),
    [(), [], {}, set(), range(9, 0, -2), frozenset([1, "a"]), ((1,), [2])],
    {1: "a", "1": "b", None: {"array": "coef_"}, (1, 2): {"id": 1}, "same": 1},
    [np.empty((0, 3)), np.array(2.5), np.arange(3, dtype=np.uint8), np.arange(300), X[::2, ::-1]],
    [np.array([[None, 1], ["a", np.nan]], object), np.fromiter([[0, 1], [2, 3]], object)],
    [sparse.csc_matrix(X), sparse.coo_array(MASK), sparse.csr_array((2, 3))],
    [pd.NA, pd.NaT, pd.Timedelta(1), pd.Timestamp("2024-01-01 00:00:00.000000001+02:00")],
    pd.Series([0, np.inf, 1], NAMES[:3], name="wéight"),
    pd.Series(["a", None, "b"], dtype="category"),
    pd.Series(["a", None], pd.DatetimeIndex(DAYS[:2], freq=None), object),
    pd.Series([1, None], LABELS["pairs"][:2], "Int8"),
    [FRAME.columns[:2], pd.Series(NAMES).unique(), LABELS["bins"]],
    pd.DataFrame({"a": [1, 2], 3: ["x", "y"]}, ["r", "s"]),
]


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_values_keep_their_types(value, reload):
    assert_same(reload(ss.Group(value)).groups, value)


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_variable_width_strings(reload):
    labels = np.array(NAMES, "T")
    assert_same(reload(ss.Group(labels)).groups, labels)


def test_special_containers_become_plain_ones(reload):
    pair = namedtuple("Pair", "first second")(0, 1)
    groups = [defaultdict(list, a=[0]), pair, {3: 4}.keys(), {3: 4}.values()]
    assert_same(reload(ss.Group(groups)).groups, [{"a": [0]}, (0, 1), [3], [4]])


def test_unset_ratio_is_still_searched(reload):
    for penalty, count in (ss.ElasticNet(), 4), (ss.ElasticNet(0.5), 1):
        model = ss.SparseRegressorCV(reload(penalty), 2, eps=0.5, cv=2).fit(X, y)
        assert len(set(model.cv_results_["candidate"])) == count


@pytest.mark.parametrize("wrapper", [np.random.Generator, np.random.RandomState])
@pytest.mark.parametrize("name", BIT_GENERATORS)
def test_random_state_goes_on_with_its_stream(name, wrapper, reload):
    stream = wrapper(getattr(np.random, name)(1))
    stream.standard_normal()
    loaded = reload(ss.SparsePCA(1, random_state=stream).fit(X))
    assert_array_equal(loaded.random_state.standard_normal(5), stream.standard_normal(5))


@pytest.mark.parametrize("name", SPLITTERS)
def test_splitter_gives_the_same_splits(name, reload):
    cls = getattr(model_selection, name)
    if name == "PredefinedSplit":
        splitter = cls(np.arange(24) % 3 - 1)
    elif name.startswith("Leave"):
        splitter = cls(2) if name.startswith("LeaveP") else cls()
    elif "Shuffle" in name or "Repeated" in name:
        splitter = cls(n_splits=3, random_state=np.random.RandomState(1))
    else:
        splitter = cls(3)
    loaded = reload(copy.copy(fitted("KSupportClassifierCV")).set_params(cv=splitter)).cv
    data = X, KINDS, np.arange(24) // 4 if "Group" in name else None
    assert_same(list(loaded.split(*data)), list(splitter.split(*data)))


def test_settings_and_added_attributes_are_kept(reload):
    model = ss.SparsePCA(2).set_output(transform="pandas").fit(FRAME)
    model.metadata = np.arange(2)
    model.trained_on = {"day": datetime.date(2024, 1, 1)}
    loaded = reload(model)
    assert_same(loaded, model)
    assert isinstance(loaded.transform(FRAME), pd.DataFrame)

    with sklearn.config_context(enable_metadata_routing=True):
        model = ss.SparseRegressor().set_fit_request(sample_weight=True, offset="exposure")
        model.set_score_request(sample_weight=False).fit(X, y)
    assert str(reload(model).get_metadata_routing()) == str(model.get_metadata_routing())


def test_a_search_stores_its_penalty_once(path):
    penalty = ss.Group({"a name": range(3), "another": range(3, 6)})
    ss.save(ss.SparseRegressorCV(penalty, 20, cv=2).fit(X, y), path)
    loaded = ss.load(path)
    assert all(each is loaded.penalty for each in loaded.cv_results_["penalty"])
    assert path.read_bytes().count(b'"range"') == 2


def test_numpy_alone_reads_the_file(path):
    model = fitted("SparseRegressor")
    ss.save(model, path)
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    assert_array_equal(arrays["coef_"], model.coef_)
    metadata = json.loads(arrays["metadata"].item(), parse_constant=pytest.fail)
    assert (metadata["format_version"], metadata["written_by"]) == (FORMAT_VERSION, ss.__version__)


def test_column_names_load_in_a_process_without_pandas():
    program = (
        "import sys; sys.modules['pandas'] = None; import structsparse as ss;"
        "print(ss.load(sys.argv[1]).feature_names_in_[1])"
    )
    file = STORED / "version1" / "SparseRegressor.npz"
    assert subprocess.check_output([sys.executable, "-c", program, file]).strip() == b"dose"


class OwnPenalty(ss.L1):
    pass


class OwnSplitter(model_selection.KFold):
    pass


class OwnRegressor(ss.SparseRegressor):
    pass


def search(**options):
    return ss.SparseRegressorCV(alphas=[0.1], **options)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (search(scoring=lambda model, X, y: 0.0), "save scoring: .*function.*scoring=None"),
        (search(scoring=make_scorer(r2_score)), "save scoring: .*name of a scorer"),
        (search(cv=model_selection.KFold(2).split(X)), "save cv: .*used up.*cv=None"),
        (search(cv=OwnSplitter(2)), "save cv: .*OwnSplitter"),
        (ss.SparseRegressor(OwnPenalty()), "save penalty: .*OwnPenalty"),
        (ss.SparseRegressor(ss.Group([object()] * 6)), r"save penalty\.groups: .*object"),
        (ss.MultipleKernelRegressor([lambda A, B: A @ B.T]), "save kernels: .*pickle"),
        (OwnRegressor(), "not a OwnRegressor"),
        (make_pipeline(ss.SparseRegressor()), "not a Pipeline"),
    ],
    ids=range(9),
)
def test_code_is_refused_before_anything_is_written(model, message, path):
    with pytest.raises(TypeError, match=message):
        ss.save(model.fit(X, y), path)
    assert list(path.parent.iterdir()) == []


def test_the_remedy_for_a_scorer_works(reload):
    model = search(scoring=make_scorer(r2_score)).fit(X, y)
    assert_array_equal(reload(model.set_params(scoring=None)).predict(X), model.predict(X))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_unfitted_model_is_refused(name, path):
    with pytest.raises(NotFittedError):
        ss.save(getattr(ss, name)(), path)


def test_a_model_that_would_not_load_is_refused(path):
    model = copy.copy(fitted("SparseRegressor"))
    model.coef_ = model.coef_[:4]
    with pytest.raises(ValueError, match=r"cannot be saved.*coef_ has the shape \(4,\)"):
        ss.save(model, path)
    assert not path.exists()
