"""The main job, the manual's code and the examples that need no download all run."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

import structsparse as ss

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_example(monkeypatch, capsys, tmp_path):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_main_job(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["structsparse"])
    runpy.run_module("structsparse", run_name="__main__")
    errors = re.findall(r"^(?:lasso|elastic net|k-support) +(\S+)", capsys.readouterr().out, re.M)
    # The variances of y are about 5,900 and 680.
    assert [float(error) < 4000 for error in errors[:3]] == [True] * 3
    assert [float(error) < 2.5 for error in errors[3:]] == [True] * 3


def test_synthetic(run_example):
    errors = re.findall(r"k-support +(\S+)", run_example("synthetic.py", "--trials", "3"))
    assert [float(error) < 1 for error in errors] == [True, True]


def test_compressed_sensing(run_example):
    output = run_example("compressed_sensing.py", "--trials", "1")
    assert len(re.findall(r"^lasso +0 .* 100$", output, re.M)) == 2


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_manual(page, monkeypatch, tmp_path):
    """A page's Python blocks run in order, and its links lead to files."""
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {})
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_latent_recovery(run_example):
    shares = re.findall(r"n = 100 +(\d+)%", run_example("latent_recovery.py", "--trials", "5"))
    assert int(shares[0]) < int(shares[1])


def test_rectangles(run_example):
    errors = re.findall(r"error (\S+)", run_example("rectangles.py", "--trials", "2"))
    assert errors == sorted(errors, reverse=True) and len(errors) == 3


def test_penalty_pictures(run_example, tmp_path):
    run_example("penalty_pictures.py")
    drawn = {picture.name for picture in tmp_path.glob("*.png") if picture.stat().st_size > 5000}
    shown = re.findall(r"\w+\.png", (ROOT / "docs/choosing.md").read_text(encoding="utf-8"))
    assert drawn == {*shown, "plots.png"}


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^::: .*\.(\w+)$", page, re.M))
    assert listed == {*ss.__all__, *ss.penalties.__all__, "plot"} - {"penalties"}
