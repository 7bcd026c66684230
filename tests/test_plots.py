import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import structsparse as ss
from problems import make_data

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


def rendered(ax):
    ax.figure.savefig(io.BytesIO())
    return ax


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_path_draws_each_coefficient_under_its_own_name():
    X, y = make_data(40, 3)
    names = ["$ in, $\\out", "_hidden", "dose"]
    path = ss.fit_path(pd.DataFrame(X, columns=names), y, alphas=[0.0, 0.01, 0.1, 1])
    ax = rendered(ss.plot.path(path))
    assert sorted(legend_texts(ax)) == sorted(names)
    for line, name in zip(ax.lines, legend_texts(ax), strict=True):
        assert_allclose(line.get_ydata(), path.coefs.toarray()[:, names.index(name)])


def test_path_names_classes_and_takes_an_empty_path():
    X, y = make_data(60, 4, "multinomial")
    path = ss.fit_path(X, np.array(["a", "b", "c"])[y.astype(int)], loss="logistic", alphas=5)
    assert {text[-3:] for text in legend_texts(ss.plot.path(path))} == {"(a)", "(b)", "(c)"}
    assert len(rendered(ss.plot.path(ss.fit_path(X, y, alphas=[1e9]))).lines) == 0


def test_cv_draws_a_curve_or_a_map_and_marks_the_choice():
    X, y = make_data(40, 8)
    model = ss.SparseRegressorCV().fit(X, y)
    curve, star = rendered(ss.plot.cv(model)).lines
    assert_allclose(curve.get_ydata(), -model.cv_results_["mean_test_score"])
    assert_allclose(star.get_xydata(), [[model.alpha_, -model.best_score_]])

    model = ss.KSupportRegressorCV([8, 1, 3], scoring="r2").fit(X, y)
    ax = rendered(ss.plot.cv(model))
    assert len(ax.collections) == 3
    assert ax.get_yticklabels()[int(ax.lines[0].get_ydata()[0])].get_text() == str(model.k_)
    with pytest.raises(NotFittedError):
        ss.plot.cv(ss.SparseRegressorCV())


def test_unit_ball_is_the_unit_sphere_of_the_norm():
    ax = ss.plot.unit_ball(ss.L1([1, 2]), dimension=2)
    assert_allclose(np.abs(ax.patches[0].get_xy()) @ [1, 2], 1)
    assert ss.plot.unit_ball(ss.ElasticNet(), ax) is ax
    assert_allclose(ss.ElasticNet()(ax.patches[1].get_xy()), 1)
    assert rendered(ss.plot.unit_ball(ss.KSupport(2))).name == "3d"


def test_groups_are_bars_under_their_own_names():
    X, y = make_data(40, 4)
    model = ss.SparseRegressor(ss.Group(["$a", "$a", "costs $\\x$", "costs $\\x$"]), 1e-3).fit(X, y)
    ax = rendered(ss.plot.groups(model))
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert (
        dict(zip(names, [bar.get_width() for bar in ax.patches], strict=True))
        == model.group_strengths_
    )


def test_atoms_as_a_mosaic_and_as_a_tree():
    X = np.random.default_rng(0).standard_normal((40, 12))
    model = ss.DictionaryLearning(None, ss.Tree([-1, 0, 0, 1, 1]), max_iter=1).fit(X)
    assert len(ss.plot.atoms(model).images) == 5
    [mosaic] = ss.plot.atoms(model, shape=(3, 4), tree=False).images
    first = model.components_[0].reshape(3, 4)
    assert mosaic.get_array().shape == (7, 14, 3)
    np.testing.assert_allclose(mosaic.get_array()[:3, :4, 0], (1 + first / np.abs(first).max()) / 2)
    with pytest.raises(ValueError, match="shape"):
        ss.plot.atoms(X[:, :7])


def test_topics_keep_words_literal():
    words = ["$\\frac{$", "_a", "b", "c"]
    model = ss.TopicTree([2]).fit(np.random.default_rng(0).poisson(2, (30, 4)))
    ax = ss.plot.topics(model, words)
    ax.figure.canvas.draw()
    assert [text.get_text().split("\n") for text in ax.texts] == model.top_words(words)


def test_cv_draws_a_completion():
    model = ss.MatrixCompletionCV().fit(make_data(30, 8)[0])
    curve, star = rendered(ss.plot.cv(model)).lines
    assert_allclose(curve.get_ydata(), -model.cv_results_["mean_test_score"])
    assert_allclose(star.get_xydata(), [[model.alpha_, -model.best_score_]])


def test_a_pipeline_is_drawn_as_its_last_step():
    model = ss.SparseRegressorCV(ss.Group(list("aabb")))
    pipeline = make_pipeline(StandardScaler(), model).fit(*make_data(40, 4))
    assert len(ss.plot.groups(pipeline).patches) == len(model.selected_groups_) > 0
    assert ss.plot.cv(pipeline).lines[1].get_xdata() == [model.alpha_]
