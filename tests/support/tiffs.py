"""Helpers for the tests of TIFF: they read a file with clfilter, or with tifffile, as TZYXC."""

import json

import numpy as np
import tifffile
from harness import run


def in_tzyxc(array, axes):
    """Arranges an array's axes. Pages of unknown meaning become slices, and samples channels."""
    axes = axes.replace("I", "Z").replace("Q", "Z").replace("S", "C")
    for letter in set("TZYXC") - set(axes):
        array, axes = array[..., None], axes + letter
    return array.transpose([axes.index(letter) for letter in "TZYXC"])


def as_tzyxc(path, series=0):
    """Reads one series of a file with tifffile."""
    with tifffile.TiffFile(path) as file:
        return in_tzyxc(file.series[series].asarray(), file.series[series].axes)


def info(path, *words):
    return json.loads(run("--info", path, "--json", *words).stdout)


def read(path, *words):
    """Reads a file with clfilter, and returns its samples and what --info says of it."""
    about = info(path, *words)
    run("-i", path, "-o", "read.npy", *words)
    shape = [about[key] for key in ["frames", "depth", "height", "width", "channels"]]
    return np.load("read.npy").reshape(shape), about


def refused(path, *words, status=1):
    """Returns the message with which a file is refused."""
    return run("-i", path, "-o", "refused.npy", *words, status=status).stderr


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
