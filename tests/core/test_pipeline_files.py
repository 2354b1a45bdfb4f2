"""Pipeline files that are filters, and which filter a name means."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, ROOT, RUN, apply, assert_rounded, call, noise, refusal
from scipy import ndimage

HERE = "--plugin-path", "."
IMAGE = noise((20, 30))
SHIFT = """// clfilter stencil: Mine
// radius: 1,0,0
float stencil(stencil_params p) { return at(1, 0, 0); }
"""


def write(body, *header, name="mine"):
    comments = "".join(f"# {line}\n" for line in ["clfilter pipeline: A test", *header])
    Path(f"{name}.pipeline").write_text(f"{comments}{body}\n")


def result_of(pipeline, image=IMAGE, **sides):
    return apply(image, pipeline, *HERE, **sides)


def sharpened(image, sigma, amount, mode="mirror"):
    exact = image.astype(float)
    return exact + amount * (exact - ndimage.gaussian_filter(exact, sigma, mode=mode, cval=9))


@pytest.mark.sample(2)
@pytest.mark.parametrize("border", ["mirror", "constant", "wrap"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.float32])
def test_unsharp_rounds_once(dtype, border):
    image = noise((31, 45, 3), dtype)
    stage = f"unsharp sigma=1.5,2 amount=2.7 border={border} value=9"
    exact = sharpened(image, (2, 1.5, 0), 2.7, border)
    assert_rounded(apply(image, stage, "--tile", 16), exact, dtype)


def test_unsharp_of_a_volume_of_32_bit_integers():
    volume = noise((6, 7, 8), np.int32)
    assert_rounded(result_of("unsharp", image=volume), sharpened(volume, 1, 1), np.float32)


def test_the_manuals_example():
    shutil.copy(ROOT / "docs/examples/plugins/despeckle.pipeline", ".")
    median = ndimage.median_filter(IMAGE, 3, mode="mirror")
    exact = np.where(abs(IMAGE - median) > 0.25, median, IMAGE)
    np.testing.assert_array_equal(result_of("despeckle limit=0.25"), exact)


def test_values_of_each_kind_are_handed_on():
    write(
        "correlate kernel=$kernel normalize=$mean border=$border "
        "! convert offset=$offset type=$type",
        "param kernel matrix default=1,2/3,4: weights",
        "param mean bool default=on: a switch",
        "param offset float optional: a number",
        "param type text optional: a word",
        "border: nearest",
    )
    exact = ndimage.correlate(IMAGE.astype(float), [[1, 2], [3, 4]], mode="nearest")
    assert_rounded(result_of("mine"), exact / 10, np.float32)
    assert_rounded(result_of("mine mean=0 offset=5 type=u8"), exact + 5, np.uint8)


def test_further_inputs_and_labels_of_its_own():
    write(
        "@other ! convert scale=2 ! @x ; @in ! expr f=a+b b=@x c=@extra",
        "input other: an image",
        "input extra optional: another",
    )
    side = noise(IMAGE.shape, seed=1)
    result = result_of("mine other=@side ! @x ! mine other=@x extra=@in", side=side)
    assert_rounded(result, 3 * (IMAGE + 2.0 * side))
    assert "other=@name is missing" in refusal(IMAGE, "mine", *HERE, status=2)


def test_a_value_cannot_change_the_parse():
    write("convert type=$type", "param type text: a word")
    assert "unknown value 'u8 ! box'" in refusal(IMAGE, "mine type='u8 ! box'", *HERE, status=2)
    write("expr f=$n^2 * $f", "param n float: a number", "param f formula: a formula")
    assert_rounded(result_of("mine n=-1.5e1 f=a+1"), 225 * (IMAGE + 1.0))
    assert "do not match" in refusal(IMAGE, "mine n=1 f=1)+(a", *HERE, status=2)


@pytest.mark.parametrize(
    "stage, message",
    [
        ("gausian sigma=1", "did you mean 'gaussian'"),
        ("gaussian sigma=$sigam", "did you mean 'sigma'"),
        ("gaussian sigma=$sigma,0", "whole value"),
        ("gaussian sigma=0,$sigma", "whole value"),
        ("gaussian sigma=$sigma*2", "Only a formula can compute"),
        ("convert offset='$sigma'", "no quotes or braces"),
        ("expr f=a*$mask", "mask is an image"),
        ("gaussian sigma=$sigma", "sigma must be from 0"),
        ("convert type=$in.size", "$in.type"),
        ("expr f=a+$sigma", "a single number"),
        ("channels pick=7", "channels: "),
        ("@x ; @mask ! box radius=1", "mask=@name is missing"),
        ("mine", "this makes mine use itself"),
        ("other", "other.pipeline:2: this makes mine use itself"),
    ],
)
def test_a_mistake_names_its_file_and_line(stage, message):
    header = "param sigma float_axes default=-1: a width", "input mask optional: an image"
    write(f"\nconvert ! # a comment\n  {stage}", *header)
    write("mine", name="other")
    Path("mine.pipeline").write_text("\ufeff" + Path("mine.pipeline").read_text(), newline="\r\n")
    shown = refusal(IMAGE, "mine", *HERE, status=(1, 2))
    assert "./mine.pipeline:6: " in shown and message in shown


def test_files_that_multiply_each_other_are_refused():
    write("", name="level0")
    for level in range(1, 9):
        write(" ! ".join([f"level{level - 1}"] * 100), name=f"level{level}")
    assert "grows past" in refusal(IMAGE, "level8", *HERE)


def test_built_in_filters_use_each_other_whatever_the_user_has():
    for name in "gaussian", "separable", "expr":
        Path(f"{name}.cl").write_text(SHIFT)
    assert_rounded(result_of("unsharp"), sharpened(IMAGE, 1, 1))
    kernel = "/".join([",".join("1" * 15)] * 15)
    words = "-i", "in.npy", "--explain", f"convolve kernel={kernel}"
    assert "separable" in call(RUN, *HERE, *words).stdout
    write("gaussian border=wrap")
    np.testing.assert_array_equal(apply(IMAGE, "mine", *HERE), np.roll(IMAGE, -1, 1))


def test_a_host_registers_filters():
    call(BUILD / "tests/test-registering")


def test_a_users_filter_wins_in_the_installed_folder():
    folder = Path("lib/clfilter-1")
    folder.mkdir(parents=True)
    for library in BUILD.glob("core/libclfilter.so.?"):
        shutil.copy(library, "lib")
    for path in *BUILD.glob("plugins/*.so"), *BUILD.glob("plugins/*.pipeline"):
        (folder / path.name).symlink_to(path)
    # One of these files sorts before the built-in filter's, and the others after.
    names = ["box", "convolve", "median", "unsharp", "tonemap"]
    for name in names:
        (folder / f"{name}.cl").write_text(SHIFT)
    shown = call(RUN, "--list", env={"LD_LIBRARY_PATH": Path("lib").resolve()})
    assert shown.stderr == ""
    mine = [line.split()[0] for line in shown.stdout.splitlines() if line.endswith(" Mine")]
    assert mine == sorted(names)
