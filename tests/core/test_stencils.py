"""Stencil files: their results on each kernel, their errors, and the mathematics on a CPU."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BORDERS, ROOT, VARIANTS, apply, assert_rounded, disguise, noise, refusal, run
from scipy import ndimage

HERE = "--plugin-path", "."
KERNELS = [*VARIANTS, "direct"]
TYPES = [np.uint8, np.uint16, np.int16, np.float16, np.float32]

# The weights differ in every direction, so a flipped or exchanged axis shows.
WEIGH = """
    float sum = 0;
    for (int z = -p.radius.z; z <= p.radius.z; z++)
        for (int y = -p.radius.y; y <= p.radius.y; y++)
            for (int x = -p.radius.x; x <= p.radius.x; x++)
                sum += (40 + x + 3 * y + 7 * z) * at(x, y, z);
    return sum * p.gain;"""


def write(body, *header, name="mine"):
    """Writes a stencil file, whose body starts on the line after those of the header and 3 more."""
    lines = ["clfilter stencil: A test", *(header or ["radius: 1,1,0"])]
    comments = "".join(f"// {line}\n" for line in lines)
    Path(f"{name}.cl").write_text(f"{comments}float stencil(stencil_params p)\n{{\n{body}\n}}\n")


def check_weighing(image, radius, border, *words):
    """Compares WEIGH with SciPy, on an image with the axes z, y, x and channel."""
    write(WEIGH, "param radius int_axes: how far", "param gain float: a factor")
    z, y, x = np.ogrid[tuple(slice(-r, r + 1) for r in radius[::-1])]
    weights = 40.0 + x + 3 * y + 7 * z
    gain = 1 / np.abs(weights).sum()
    # SciPy's own borders go wrong where a window is much larger than the image.
    mode = {"mirror": "reflect", "reflect": "symmetric", "nearest": "edge"}.get(border, border)
    fill = {"constant_values": 3} if border == "constant" else {}
    padded = np.pad(image.astype(float), [(r, r) for r in [*radius[::-1], 0]], mode, **fill)
    inside = tuple(slice(r, r + n) for r, n in zip(radius[::-1], image.shape, strict=False))
    exact = ndimage.correlate(padded, gain * weights[..., None])[inside]
    stage = f"mine radius={','.join(map(str, radius))} gain={gain} border={border} value=3"
    assert_rounded(apply(image, stage, *HERE, "--axes", "zyxc", *words), exact, image.dtype)


@pytest.mark.sample(1, per="kernel")
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("kernel", KERNELS)
def test_random_cases(kernel, seed):
    random = np.random.default_rng(seed)
    depth = random.choice([1, 1, 5])
    shape = depth, random.choice([1, 3, 37, 70]), random.choice([1, 17, 300]), random.integers(1, 6)
    radius = [*random.integers(0, 4, 2), random.integers(0, 2 + (depth > 1))]
    image = noise(shape, TYPES[seed % 5], seed)
    tiles = ["--tile", "23"] if seed % 2 else []
    check_weighing(image, radius, BORDERS[seed // 4], "--tuning", f"variant={kernel}", *tiles)


@pytest.mark.sample(1)
@pytest.mark.parametrize("channels, radius", [(1, [2, 20, 0]), (70, [1, 1, 0]), (1, [17, 17, 0])])
@pytest.mark.parametrize("kernel", VARIANTS)
def test_tall_wide_and_large_windows(kernel, channels, radius):
    image = noise((1, 45, 40, channels))
    check_weighing(image, radius, "reflect", "--tuning", f"variant={kernel}")


def test_a_window_that_fits_no_tile_is_read_directly():
    write("return at(-99, 100, 98);", "radius: 100", "border: wrap")
    volume = noise((5, 6, 7))
    exact = np.roll(volume, (-98, -100, 99), (0, 1, 2))
    np.testing.assert_array_equal(apply(volume, "mine", *HERE, "--axes", "zyx"), exact)


@pytest.mark.sample(1)
@pytest.mark.parametrize("kernel", KERNELS)
def test_parameters_positions_and_fusion(kernel):
    body = """
        #define a1 1 // The core's own code has variables of such names.
        if (p.mode != a1 || !p.log)
            return -1;
        return at(p.shift, 0, 0) * p.scale.y + p.clf_position.x + 100 * p.clf_position.y +
               p.clf_channel * p.clf_extent.x + p.clf_channels;"""
    write(
        body,
        "radius: shift, 0, 0",
        "output: f32",
        "border: wrap",
        "param mode choice choices=a|b default=b: a word",
        "param log bool default=yes: a switch, with the name of a function",
        "param scale float_axes default=2,3: factors",
        "param shift int default=2 min=0: an offset",
    )
    image = noise((21, 19, 3), np.uint8)
    y, x, channel = np.indices(image.shape)
    exact = np.roll(image, -2, 1) * 3.0 + x + 100 * y + channel * 19 + 3
    words = "mine ! expr f=a-y", *HERE, "--tuning", f"mine.variant={kernel}", "--tile", 8
    assert_rounded(apply(image, *words), exact - y, np.float32)
    assert "fused: expr" in run("-i", "in.npy", "--explain", *words).stdout


def test_an_array_that_stays_in_memory_is_not_shared_between_lanes():
    body = """
        int counts[4] = {0};
        for (int x = -2; x <= 2; x++)
            counts[(int)at(x, 0, 0)]++;
        return counts[(int)at(0, 0, 0)];"""
    write(body, "radius: 2,0,0")
    image = noise((9, 70), np.uint8) % 4
    exact = ndimage.generic_filter(image, lambda v: (v == v[2]).sum(), (1, 5), mode="mirror")
    np.testing.assert_array_equal(apply(image, "mine", *HERE), exact)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "read", ["at(2, 0, 0)", "at(0, 0, -1)", "at(0, at(0, 0, 0) > 0.99f ? 1 << 30 : 1, 0)"]
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_read_beyond_the_radius_is_refused(kernel, read):
    write(f"const float own = at(0, 0, 0);\nreturn fmin(own, {read});")
    message = refusal(noise((30, 40)), "mine", *HERE, "--tuning", f"variant={kernel}", status=2)
    assert "mine.cl:6: at() reads beyond the radius, which is 1,1,0" in message


WINDOW = "for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++)"
ALONG_Z = "for (int z = -p.clf_radius.z; z <= p.clf_radius.z; z++)"


@pytest.mark.parametrize(
    "body, radius, verdict",
    [
        (f"{WINDOW} {{ s++; }} {WINDOW} s++; /* {WINDOW} */ {WINDOW} s++;", 7, "unrolled"),
        (f"for (int k = 0; k < 4; k++) {ALONG_Z} {WINDOW} s++;", 7, "unrolled"),
        (f"{WINDOW} s += helper();", 2, "unrolled"),
        (f"{WINDOW} s += helper();", 7, "kept"),
        (f"{WINDOW} {{ s++; {WINDOW} s++; }}", 7, "kept"),
        ("for (int bin = 0; bin < 256; bin++) s++;", 1, "kept"),
        (f"CLF_NO_UNROLL {WINDOW} s++;", 1, "kept"),
    ],
)
def test_loops_that_would_take_minutes_to_unroll_are_kept(body, radius, verdict):
    """The core unrolls with a macro called `for`. The #error reports that, and saves a build."""
    Path("mine.cl").write_text(
        f"// clfilter stencil: A test\n// radius: {radius}\n"
        f"float helper(void) {{ float s = 0; {WINDOW} s++; return s; }}\n"
        f"float stencil(stencil_params p) {{ float s = 0; {body} return s; }}\n"
        "#ifdef for\n#error loops unrolled\n#else\n#error loops kept\n#endif\n"
    )
    words = "--tuning", f"variant={VARIANTS[0]}"
    assert f"loops {verdict}" in refusal(noise((3, 4)), "mine", *HERE, *words)


@pytest.mark.parametrize(
    "mistake, env", [("oops", disguise(ignores_lines=1)), ("at(0.5f, 0, 0)", {})]
)
def test_a_compile_error_names_the_line(mistake, env):
    write(f"return {mistake};")
    assert re.search(r"mine\.cl[:(]5\b", refusal(noise((3, 4)), "mine", *HERE, env=env))


def test_a_radius_past_the_limit_is_refused():
    write("return 0;", "param radius int: how far")
    for radius in -1, 1001:
        assert "from 0 to 1000" in refusal(noise((3, 4)), f"mine radius={radius}", *HERE, status=2)


FUNCTIONS = {
    "fmin(a, b)": np.fmin,
    "fmax(a, b)": np.fmax,
    "exp(a)": lambda a, b: np.exp(a),
    "exp2(a)": lambda a, b: np.exp2(a),
    "log(a)": lambda a, b: np.log(a),
    "log2(a)": lambda a, b: np.log2(a),
    "log10(a)": lambda a, b: np.log10(a),
    "tanh(a)": lambda a, b: np.tanh(a),
    "atan(a)": lambda a, b: np.arctan(a),
    "pow(a, b)": np.power,
    "pow(a, 2)": lambda a, b: a * a,
    "hypot(a, b)": np.hypot,
    "atan2(a, b)": np.arctan2,
    "fmin((float2)(a, 1), b).x": np.fmin,
}


def test_mathematics_is_as_precise_as_opencl_demands():
    """Row k of the result is function k of two neighbours."""
    cases = "".join(f"if (k == {k}) return {call};\n" for k, call in enumerate(FUNCTIONS))
    start = "const float a = at(0, 0, 0), b = at(1, 0, 0);\nconst int k = p.clf_position.y;\n"
    write(f"{start}{cases}return 0;", "radius: 1,0,0", "border: wrap")
    special = [0, 1, 2, 3, 0.5, 88.7, 89, 100, 104, 149, 2**24, 1e-40, 3e38, np.inf, np.nan]
    special = np.concatenate([special, np.negative(special)])
    random = np.random.default_rng(0)
    row = np.concatenate(
        [
            np.stack(np.meshgrid(special, special), -1).ravel(),
            random.normal(0, 3, 20000),
            random.normal(0, 40, 20000),
            random.normal(1, 1e-3, 5000),
            random.normal(0, 1, 20000) * 10 ** random.uniform(-37, 37, 20000),
        ]
    ).astype(np.float32)
    results = apply(np.tile(row, (len(FUNCTIONS), 1)), "mine", *HERE, "--tuning", "rows=1")
    for (call, function), result in zip(FUNCTIONS.items(), results, strict=True):
        with np.errstate(all="ignore"):
            exact = function(row.astype(float), np.roll(row, -1).astype(float)).astype(np.float32)
        ulps = 3 if VARIANTS[0] == "cpu" else 16
        least = 2.0**-126 if call == "exp(a)" else 2.0**-148
        np.testing.assert_allclose(result, exact, ulps * 2.0**-24, least, err_msg=call)
        if "fm" not in call:
            assert (np.signbit(result) == np.signbit(exact))[~np.isnan(exact)].all(), call


def test_files_as_users_save_them():
    Path("Mine.CL").write_text(
        "\ufeff/* My licence. */\n\n///\tclfilter stencil:\tShifts: a test\n//radius:1\t\n"
        "// notes: First.\n// notes: Second.\n//\n// This is no part of the header.\n"
        "float stencil(stencil_params p) { return at(1, 0, 0); }",
        newline="\r\n",
    )
    shown = run(*HERE, "--describe", "mine")
    assert shown.stderr == "" and "Mine: Shifts: a test\n" in shown.stdout
    assert "First. Second.\n" in shown.stdout
    image = noise((3, 4))
    np.testing.assert_array_equal(apply(image, "mine border=wrap", *HERE), np.roll(image, -1, 1))


def test_other_kernel_files_are_passed_over_in_silence():
    for path in ROOT.glob("cl/*.cl"):
        shutil.copy(path, ".")
    Path("folder.cl").mkdir()
    Path("empty.cl").touch()
    Path("gone.cl").symlink_to("nowhere")
    Path("binary.cl").write_bytes(bytes(range(256)) * 5000)
    Path("about.cl").write_text("// clfilter stencils are described in the manual\n")
    shown = run(*HERE, "--list")
    assert shown.stderr == "" and shown.stdout == run("--list").stdout


@pytest.mark.parametrize(
    "line, message",
    [
        ("radios: 1", "did you mean 'radius'"),
        ("a plain comment", "has no ':'"),
        ("param x flaot: h", "did you mean 'float'"),
        ("param x: h", "param NAME TYPE"),
        ("param x int default=1.5: h", "whole number"),
        ("param x int default=9 max=5: h", "bad default"),
        ("param x int default = 1: h", "with no blanks"),
        ("param x int min=3 max=2: h", "minimum above"),
        ("param x choice: h", "choices"),
        ("param x text: h", "cannot be optional, text"),
        ("param 2x int: h", "cannot be a name"),
        ("param half int: h", "reserves the word 'half'"),
        ("param GAIN int: h", "called GAIN already"),
        ("input mask: h", "one input"),
        ("radius: gain", "of type int"),
        ("radius: 1,1,1,1", "at most three"),
        ("radius: -1", "from 0 to 1000"),
        ("radius x: 1", "expected ':'"),
        ("output: f64", "unknown value"),
        ("border: none", "unknown value"),
        ("example 4d: gain=1", "example 3d"),
    ],
)
def test_a_mistake_in_a_header_names_its_line(line, message):
    write("return 0;", "param gain float: a factor", line)
    shown = run(*HERE, "--list")
    assert "./mine.cl:3: " in shown.stderr and message in shown.stderr
    assert "mine " not in shown.stdout


def test_mistakes_in_a_whole_file():
    write("return 0;", name="my-filter")
    write("return 0;", "notes: It has no radius.", name="vague")
    write("return 0;", "param value int: It is taken.", name="taken")
    Path("wide.cl").write_text(Path("vague.cl").read_text(), "utf-16")
    Path("bare.cl").write_text("// clfilter stencil: x\n// radius: 1\nreturn 0;")
    write('#include "helpers.h"', name="split")
    Path("headless.pipeline").write_text("gaussian sigma=1")
    warnings = run(*HERE, "--list").stderr
    for expected in [
        "my-filter.cl:1: 'my-filter' cannot name a filter",
        "vague.cl:1: the radius needs a parameter 'radius'",
        "taken.cl:1: every stencil gets border and value",
        "wide.cl: it is UTF-16",
        "bare.cl:1: the file must define 'float stencil(stencil_params p)'",
        "split.cl:5: a stencil is a single file",
        "headless.pipeline:1: the first line must be",
    ]:
        assert expected in warnings
