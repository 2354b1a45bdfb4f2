"""The headers of cl/, and how the core pastes them into a program."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, apply, noise, refusal

# These hold the core's own kernels, which it launches with the macros that they list.
CORE_KERNELS = re.compile(r"strided_copy|pointwise|select|stencil.*")
HEADERS = [path.name for path in ROOT.glob("cl/*.cl") if not CORE_KERNELS.fullmatch(path.stem)]
IMAGE = noise((3, 4))
# This kernel of the core's includes no header but image.cl, and has one lane, as is the default.
BARE = "mine", "--plugin-path", ".", "--tuning", "variant=direct"


def write(lines):
    Path("mine.cl").write_text("// clfilter stencil: A test\n// radius: 0\n" + "\n".join(lines))


@pytest.mark.sample(2)
@pytest.mark.parametrize("header", sorted(HEADERS))
def test_a_header_compiles_by_itself(header):
    write([f"#include <{header}>", "float stencil(stencil_params p) { return at(0, 0, 0); }"])
    np.testing.assert_array_equal(apply(IMAGE, *BARE), IMAGE)


def test_an_include_in_a_false_branch_does_not_use_up_the_header():
    lines = ["#if 0", "#include <rows.cl>", "#elif 1", "#include <lanes.cl>", "#endif"]
    lines += ["#include <rows.cl>", "#include <rows.cl>"]
    write([*lines, "float stencil(stencil_params p) { return CLF_SUMS * at(0, 0, 0); }"])
    np.testing.assert_array_equal(apply(IMAGE, *BARE), 8 * IMAGE)


def test_lines_keep_their_numbers_after_a_false_branch():
    lines = ["#ifdef NEVER", "#include <divide.cl>", "#else", "#error first", "#endif"]
    write([*lines, "#error second", "// stencil_params"])
    message = refusal(IMAGE, "mine", "--plugin-path", ".")
    assert re.search(r"mine\.cl[:(]6\b.*first", message)
    assert re.search(r"mine\.cl[:(]8\b.*second", message)
