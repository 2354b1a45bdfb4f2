"""The notebook docs/examples/tour.ipynb runs, and gives the pictures and the text that it shows."""

import base64
import io

import nbformat
import numpy as np
import PIL.Image
import pytest
from harness import ROOT
from nbclient import NotebookClient

TOUR = ROOT / "docs/examples/tour.ipynb"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    """Returns each picture shrunk, so that another version of Matplotlib gives nearly the same."""
    coded = [
        each.data["image/jpeg"]
        for each in outputs(notebook)
        if "image/jpeg" in each.get("data", {})
    ]
    opened = [PIL.Image.open(io.BytesIO(base64.b64decode(text))) for text in coded]
    return [np.asarray(picture.resize((32, 16)), float) for picture in opened]


def printed(notebook):
    return "".join(each.text for each in outputs(notebook) if each.get("name") == "stdout")


def test_the_committed_notebook_is_small_and_has_its_pictures():
    assert TOUR.stat().st_size < 400_000
    assert len(pictures(nbformat.read(TOUR, 4))) == 5


@pytest.mark.long
def test_it_gives_what_it_shows(tmp_path, monkeypatch):
    for name in ["IPYTHONDIR", "JUPYTER_RUNTIME_DIR"]:
        monkeypatch.setenv(name, str(tmp_path))
    shown, fresh = nbformat.read(TOUR, 4), nbformat.read(TOUR, 4)
    NotebookClient(fresh, resources={"metadata": {"path": TOUR.parent}}).execute()
    assert printed(fresh) == printed(shown) and "16 balls" in printed(fresh)
    for new, old in zip(pictures(fresh), pictures(shown), strict=True):
        assert new.std() > 20 and np.abs(new - old).mean() < 8
