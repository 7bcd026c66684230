import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import linkage

from structsparse import groups
from structsparse.penalties import OverlappingGroup, Tree

CLEAN = "DEATH\thttp://a\tTP53\tBAX\nGROWTH, FAST\tb\tMYC\tEGFR\tBAX\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.rstrip(),
        "\n" + CLEAN.replace("\n", "\t\t\n\t\t\n \n"),
        CLEAN.replace("http://a", ""),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("MYC", "MYC\tMYC"),
        CLEAN.replace("GROWTH, FAST", '"GROWTH, FAST"'),
        CLEAN.replace("http://a", '"a stray quote'),
        CLEAN + "DEATH\tagain\tBAX\tTP53\n",
    ],
)
def test_gmt_files_as_people_save_them(tmp_path, text):
    (tmp_path / "sets.gmt").write_bytes(text.encode())
    expected = {"DEATH": ["TP53", "BAX"], "GROWTH, FAST": ["MYC", "EGFR", "BAX"]}
    assert groups.read_gmt(tmp_path / "sets.gmt") == expected


@pytest.mark.parametrize(
    "content, cause",
    [
        ((CLEAN + "\nLONE\tdescription\n").encode(), "line 4"),
        (CLEAN.replace("\t", ",").encode(), "line 1.*tabs"),
        ((CLEAN + "\tx\tMYC\n").encode(), "line 3"),
        ((CLEAN + "DEATH\tx\tMYC\n").encode(), "line 3.*'DEATH'.*line 1"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (b"\n", "no gene sets"),
    ],
)
def test_broken_gmt_files(tmp_path, content, cause):
    (tmp_path / "sets.gmt").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        groups.read_gmt(tmp_path / "sets.gmt")


def test_balanced_tree():
    assert_array_equal(groups.balanced_tree([2, 3]), [-1, 0, 0, 1, 1, 1, 2, 2, 2])
    assert_array_equal(groups.balanced_tree([]), [-1])
    with pytest.raises(ValueError, match="limit"):
        groups.balanced_tree([1000] * 4)


def test_from_linkage():
    clusters = groups.from_linkage(linkage([[0.0], [10], [1], [12]]))
    assert [list(cluster) for cluster in clusters[4:]] == [[0, 2], [1, 3], [0, 1, 2, 3]]
    assert_array_equal(Tree.from_groups(clusters).parents, [4, 5, 4, 5, 6, 6, -1])


def test_from_edges():
    assert groups.from_edges(np.array([[0, 1], [1, 0], [2, 2]])) == {(0, 1): [0, 1], (2, 2): [2]}
    with pytest.raises(ValueError, match="pairs"):
        groups.from_edges([(0, 1, 2)])


def test_windows_cover_the_line():
    assert groups.windows(8, 3, 2) == [range(3), range(2, 5), range(4, 7), range(5, 8)]
    assert groups.windows(3, 3) == [range(3)]


@pytest.mark.parametrize("shape", [(7, 9), (4, 5, 4)])
@pytest.mark.parametrize("supports", ["rectangle", "convex"])
def test_grid_supports_have_the_promised_shape(shape, supports):
    cells = np.indices(shape).reshape(len(shape), -1).T
    distance = np.abs(cells - (np.array(shape) - 1) // 2).sum(axis=1)
    halves = groups.grid(shape, supports)
    v = 5.0 * (distance <= 1) + 0.01 * np.random.default_rng(0).random(len(cells))
    support = OverlappingGroup(halves, weights=np.ones(len(halves))).prox(v, 0.05) != 0
    in_box = np.abs(cells - (np.array(shape) - 1) // 2).max(axis=1) <= 1
    assert_array_equal(support, in_box if supports == "rectangle" else distance <= 1)
