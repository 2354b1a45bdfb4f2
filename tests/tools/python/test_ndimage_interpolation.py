"""The geometric transforms of clfilter.ndimage, compared with SciPy's."""

import inspect
import sys

import clfilter
import dask.array as da
import numpy as np
import pytest
from clfilter import ndimage
from harness import call, noise
from scipy import ndimage as scipy_ndimage

MODES = ["constant", "grid-constant", "nearest", "reflect", "grid-mirror", "mirror", "wrap"]
MODES += ["grid-wrap"]
NAMES = ["affine_transform", "rotate", "shift", "spline_filter", "spline_filter1d", "zoom"]
# SciPy's prefilter for `reflect` is itself inexact on an axis that is shorter than this.
SHORTEST_REFLECTED = 12

pytestmark = pytest.mark.filterwarnings("ignore:It is recommended to use mode")


def compare(name, image, *args, tolerance=3e-6, **options):
    """Checks a call against SciPy's. Order 0 must be exact, and integers must be rounded right."""
    ours = getattr(ndimage, name)(image, *args, **options)
    theirs = getattr(scipy_ndimage, name)(image, *args, **options)
    context = f"{name}({image.dtype}{image.shape}, {args}, {options})"
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), context
    if options.get("order") == 0:
        rounded = theirs.astype("f4") if theirs.dtype.kind == "f" else theirs
        np.testing.assert_array_equal(ours, rounded, context)
        return
    exact = getattr(scipy_ndimage, name)(image, *args, **options | {"output": float})
    sizes = np.abs(np.concatenate([exact.ravel(), image.ravel().astype(float)]))
    allowed = tolerance * sizes[np.isfinite(sizes)].max(initial=0)
    if ours.dtype.kind != "f":
        exact, allowed = (
            exact.clip(np.iinfo(ours.dtype).min, np.iinfo(ours.dtype).max),
            allowed + 0.5,
        )
    np.testing.assert_allclose(ours, exact, 0, allowed, err_msg=context)


def numbered(*shape):
    """Returns an array in which each sample is different, so that a wrong pick always shows."""
    return np.arange(1, np.prod(shape) + 1, dtype="f4").reshape(shape)


def turn(degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, -sine], [sine, cosine]])


@pytest.mark.parametrize("name", NAMES)
def test_the_signature_is_scipys(name):
    ours, theirs = (inspect.signature(getattr(each, name)) for each in (ndimage, scipy_ndimage))
    assert [(p.name, p.kind, p.default) for p in ours.parameters.values()] == [
        (p.name, p.kind, p.default) for p in theirs.parameters.values()
    ]


@pytest.mark.parametrize("mode", MODES)
def test_the_cubic_spline_in_each_mode(mode):
    image = noise((31, 44))
    for prefilter in (True, False):
        options = {"mode": mode, "cval": 2.5, "prefilter": prefilter}
        compare("rotate", image, 33, **options)
        compare("affine_transform", image, 3 * turn(100), (-40, 7), (50, 61), **options)
        compare("shift", image, (-3.25, 50.5), **options)
        compare("zoom", image, (1.7, 2.1), **options)
        compare("zoom", image, (2.5, 1.3), grid_mode=True, **options)
    compare("spline_filter", image, mode=mode)


@pytest.mark.parametrize("mode", MODES)
def test_ties_and_edges_go_where_scipys_doubles_send_them(mode):
    options = {"order": 0, "mode": mode, "cval": -1}
    for image in numbered(20, 20), numbered(21, 34), numbered(1, 2):
        for degrees in [*range(-180, 361, 15), 13.7, np.float32(33)]:
            compare("rotate", image, degrees, reshape=degrees % 2 == 1, **options)
            compare("affine_transform", image, turn(float(degrees)), 0, (45, 45), **options)
        for matrix in [[0.1, 0.2], [-0.3, 0.7]], [[0.5, 0.5], [-0.25, 1.5]], [0.1, -0.3]:
            for offset in 0, -4.5, (-70.3, 0.6), (19, -1e-17):
                compare("affine_transform", image, matrix, offset, (120, 130), **options)
        for amount in 0.5, -0.5, 1.5, 19, -41.5, 1e-17:
            compare("shift", image, amount, **options)
        for factor in 0.5, 1.5, 2, 3:
            compare("zoom", image, factor, **options)
            compare("zoom", image, factor, grid_mode=True, **options)


@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_the_last_bit_decides_what_lies_inside(mode):
    """SciPy's last sample of a zoom is sometimes cval, and so is the edge of an inexact turn."""
    assert scipy_ndimage.zoom(np.ones((29, 50)), 3)[-1, -1] == 0
    for shape in (29, 50), (30, 51), (101, 113):
        image = 1 + noise(shape)
        compare("zoom", image, 3, mode=mode)
        compare("rotate", image, 90, mode=mode)
        compare("rotate", image, 90, reshape=False, mode=mode)
        for degrees, offset in (90, (shape[0] - 1, 0)), (180, np.subtract(shape, 1)), (360, 0):
            compare("affine_transform", image, turn(degrees), offset, mode=mode)


def test_far_positions_are_decided_as_exactly():
    strip = numbered(3, 3_000_001)
    compare("affine_transform", strip, [[0.5, 1e-7], [0.1, 0.7]], (0, 0.3), order=0, cval=-1)
    compare("zoom", strip, (0.7, 0.3), order=0)
    compare("affine_transform", strip[:, :9], turn(45), 1e8 + 0.5, (99, 99), order=0, mode="wrap")


def test_whole_positions_copy_the_samples():
    image = noise((20, 31))
    image[3, 4] = np.nan
    np.testing.assert_array_equal(ndimage.rotate(image, 90), np.rot90(image))
    np.testing.assert_array_equal(
        ndimage.shift(image, (2, -40), mode="grid-wrap"), np.roll(image, (2, -40), (0, 1))
    )


@pytest.mark.parametrize("cval", [np.nan, np.inf, -np.inf, 0.1])
def test_the_value_outside_is_exact(cval):
    image = noise((20, 31))
    for name, argument in ("rotate", 20), ("shift", (4.5, -7.5)):
        ours, theirs = (
            getattr(m, name)(image, argument, cval=cval) for m in (ndimage, scipy_ndimage)
        )
        outside = getattr(scipy_ndimage, name)(image, argument, cval=1e9) == 1e9
        np.testing.assert_array_equal(ours[outside], theirs[outside])
        np.testing.assert_allclose(ours, theirs, atol=3e-6)


@pytest.mark.sample(0)
@pytest.mark.parametrize("mode", MODES)
def test_nan_spreads_as_in_scipy_between_samples(mode):
    image = noise((20, 31))
    image[0, 0] = image[7, 9] = image[18, 29] = np.nan
    options = {"order": 1, "mode": mode, "cval": np.nan}
    compare("zoom", image, (39 / 20, 61 / 31), **options)
    compare("rotate", image, 45, **options)
    compare("affine_transform", image, [[0.5, 0.1], [0, 1]], -30, (150, 150), **options)


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8"])
def test_integers_round_away_from_zero_and_clip(dtype):
    line = np.array([0, 1, 2, 3, -4, -1, 0, 127, 128, 300, 301, -300, 2**22, 2**22 + 1, 1e6], "f4")
    expected = scipy_ndimage.shift(line, 0.5, dtype, 1, cval=-2.5)
    np.testing.assert_array_equal(
        ndimage.shift(line, 0.5, dtype, 1, cval=-2.5), expected, strict=True
    )


@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_labels_stay_exact(dtype):
    labels = np.random.default_rng(0).integers(2**30, 2**31, (20, 31)).astype(dtype)
    compare("rotate", labels, 30, order=0, cval=2**31 - 3)
    compare("zoom", labels, 1.5, order=0)


@pytest.mark.sample(0)
def test_masks_stay_boolean():
    mask = noise((20, 31)) > 0.5
    for cval in 0, 0.5, 1:
        compare("rotate", mask, 30, order=0, cval=cval)
    compare("zoom", mask, 1.5, output="f4")
    assert (ndimage.zoom(np.ones((7, 9), "f4"), 3.3, order=1, mode="nearest") == 1).all()


@pytest.mark.sample(0)
@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_a_short_reflected_axis_equals_a_long_one_of_its_copies(order):
    for length in 2, 3, 5:
        line = noise((length,))
        copies = np.pad(line, 20 * length, "symmetric")
        expected = scipy_ndimage.shift(copies, 0.3, order=order)[20 * length : 21 * length]
        np.testing.assert_allclose(
            ndimage.shift(line, 0.3, None, order, "reflect"), expected, 0, 3e-6
        )


@pytest.mark.sample(0)
def test_other_angles_compile_nothing(tmp_path):
    """The first angle needs arithmetic, and the second only copies samples."""
    script = "import sys, numpy; from clfilter import ndimage\n"
    script += "for angle in sys.argv[1:]: ndimage.rotate(numpy.ones((40, 40), 'f4'), float(angle))"
    programs = []
    for angles in [1, 0], range(0, 360, 5):
        call(sys.executable, "-c", script, *angles, env={"CLFILTER_CACHE": tmp_path / "cache"})
        programs.append({path for path in (tmp_path / "cache").rglob("*") if path.is_file()})
    assert programs[0] == programs[1] != set()


def test_an_output_array_is_filled():
    image, output = noise((31, 44)), np.empty((20, 60), "f4")
    assert ndimage.affine_transform(image, turn(10), output=output) is output
    expected = scipy_ndimage.affine_transform(image, turn(10), output_shape=output.shape)
    np.testing.assert_allclose(output, expected, atol=3e-6)
    expected = scipy_ndimage.rotate(image, 10, reshape=False)
    ndimage.rotate(image, 10, reshape=False, output=image)
    np.testing.assert_allclose(image, expected, atol=3e-6)


@pytest.mark.parametrize("mode", MODES)
def test_dask_arrays_stay_lazy(mode):
    image = noise((70, 90))
    for function, argument in (ndimage.rotate, 25), (ndimage.zoom, 1.6), (ndimage.shift, 7.5):
        lazy = function(da.from_array(image, chunks=(32, 40)), argument, mode=mode)
        assert isinstance(lazy, da.Array)
        np.testing.assert_array_equal(lazy.compute(), function(image, argument, mode=mode))


def test_device_arrays_stay_on_the_device():
    image = noise((31, 44))
    for function, argument in (ndimage.rotate, 25), (ndimage.zoom, 1.6), (ndimage.zoom, 1):
        result = function(clfilter.to_device(image), argument)
        assert isinstance(result, clfilter.DeviceArray)
        np.testing.assert_array_equal(result.get(), function(image, argument), strict=True)


def test_empty_results_and_unchanged_doubles():
    doubles = noise((5, 6), "f8")
    assert ndimage.zoom(doubles, (0.01, 2)).shape == (0, 12)
    assert ndimage.shift(doubles[:0], 1.5, "u1").dtype == np.uint8
    np.testing.assert_array_equal(ndimage.zoom(doubles, 1), doubles, strict=True)


@pytest.mark.parametrize(
    "name, args, options, error, message",
    [
        ("zoom", [2], {"order": 6}, RuntimeError, "order"),
        ("zoom", [2], {"mode": "edge"}, RuntimeError, "mode"),
        ("zoom", [(1, 2, 3)], {}, RuntimeError, "length"),
        ("zoom", [-1], {}, ValueError, "negative"),
        ("zoom", [2], {"output": bool}, ndimage.UnsupportedError, "boolean"),
        ("zoom", [2], {"output": complex}, ndimage.UnsupportedError, "complex"),
        ("shift", [np.nan], {}, ndimage.UnsupportedError, "NaN"),
        ("shift", [1e12], {}, ndimage.UnsupportedError, "beyond"),
        (
            "shift",
            [0.5],
            {"mode": "grid-constant", "cval": np.nan},
            ndimage.UnsupportedError,
            "cval",
        ),
        ("shift", [0.5], {"output": "i4", "cval": np.nan}, ndimage.UnsupportedError, "cval"),
        ("rotate", [5, (0, 0)], {}, ValueError, "plane"),
        ("rotate", [5, (0, 2)], {}, ValueError, "plane"),
        ("rotate", [np.inf], {}, ndimage.UnsupportedError, "angle"),
        ("affine_transform", [np.ones((3, 3))], {}, ValueError, "homogeneous"),
        ("affine_transform", [np.ones((3, 2))], {}, RuntimeError, "rows"),
        ("affine_transform", [np.ones((2, 4))], {}, RuntimeError, "columns"),
        ("affine_transform", [np.ones((2, 4)), 0, (2,) * 4], {}, ndimage.UnsupportedError, "three"),
        ("spline_filter", [1], {}, RuntimeError, "order"),
        ("spline_filter", [3, int], {}, ndimage.UnsupportedError, "int64"),
    ],
)
def test_a_refusal_names_its_cause(name, args, options, error, message):
    with pytest.raises(error, match=message):
        getattr(ndimage, name)(noise((5, 6)), *args, **options)


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(ndimage.UnsupportedError, match="fit"):
        ndimage.zoom(np.full((5, 6), 2**40), 2, order=0)


def test_grid_mode_warns_as_scipy_does():
    with pytest.warns(UserWarning, match="grid-constant"):
        ndimage.zoom(noise((5, 6)), 2, order=0, grid_mode=True)


def random_numbers(random, size, spread):
    """Returns numbers that are often whole, halves or tenths, because those make ties."""
    step = random.choice([1, 0.5, 0.1, 1e-9])
    return np.round(random.normal(0, spread, size) / step) * step


def random_affine(random, shape):
    """Returns the arguments of a call of affine_transform."""
    rank, kind = len(shape), random.choice(["full", "homogeneous", "diagonal", "line", "ranks"])
    matrix, offset = np.eye(rank), np.zeros(rank)
    moved = np.sort(random.permutation(rank)[: random.choice([2, 3])])
    matrix[np.ix_(moved, moved)] += random_numbers(random, (len(moved),) * 2, 0.6)
    offset[moved] = random_numbers(random, len(moved), 6)
    size = [random.integers(1, 30) if axis in moved else shape[axis] for axis in range(rank)]
    if kind == "ranks" and rank <= 3:
        size = random.integers(
            1, 20, random.choice([n for n in (1, 2, 3) if n not in (rank, rank + 1)])
        )
        return random_numbers(random, (rank, len(size)), 0.6), offset, tuple(size)
    if kind == "homogeneous":
        return np.column_stack([matrix, offset]), 99, size
    diagonal = np.where(matrix.diagonal() == 0, 0.3, matrix.diagonal())
    return {"diagonal": np.diag(diagonal), "line": diagonal}.get(kind, matrix), offset, size


def random_call(random, shape):
    """Returns a function's name, its arguments after the input, and options of its own."""
    rank, name = len(shape), random.choice(["affine_transform", "rotate", "shift", "zoom"])
    is_changed = random.random(rank) < 0.75
    if name == "rotate" and rank > 1:
        degrees = random.choice([random.uniform(-400, 400), 15 * random.integers(-24, 24)])
        return name, [degrees, random.permutation(rank)[:2] - rank, random.random() < 0.5], {}
    if name == "shift":
        return name, [random_numbers(random, rank, 5) * is_changed], {}
    if name == "zoom":
        factors = np.where(is_changed, random.choice([0.1, 0.37, 0.5, 1.01, 1.5, 2], rank), 1)
        factors[0] = factors[0] if is_changed.any() else 2
        return name, [factors], {"grid_mode": random.random() < 0.5}
    return "affine_transform", random_affine(random, shape), {}


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(120))
def test_random_calls(seed):
    """A case keeps its types, rank and order, so that its calls share most of their kernels."""
    random = np.random.default_rng(seed)
    rank, order = random.choice([1, 2, 2, 3, 3, 4, 5]), random.choice([0, 1, 2, 3, 3, 4, 5])
    order = min(order, 3) if rank > 3 else order
    dtype = random.choice(["f4", "f4", "f8", "u1", "i1", "u2", "i2", "i4", "i8"])
    output = random.choice([None, None, None, "f4", "u1", "i2"])
    for _ in range(2 if rank > 3 else 6):
        mode, lengths = random.choice(MODES), [1, 2, 3, 5, 12, 17, 40 if rank < 4 else 4]
        if mode in ["reflect", "grid-mirror"] and order > 1:
            lengths = [1, SHORTEST_REFLECTED, SHORTEST_REFLECTED + 1]
        shape = tuple(random.choice(lengths, rank).tolist())
        image = random.uniform(0 if dtype[0] == "u" else -120, 120, shape).astype(dtype)
        name, args, options = random_call(random, shape)
        options |= {"order": order, "mode": mode, "output": output}
        options |= {"cval": random.choice([0, 7, 2.5, -3]), "prefilter": random.random() < 0.8}
        compare(name, image, *args, **options)


@pytest.mark.sample(0)
@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("shape", [(50,), (1, 40), (14, 15, 16), (12, 1, 13, 14, 12)])
def test_the_prefilter(shape, order):
    image = noise(shape, "u2")
    for number, mode in enumerate(MODES):
        compare("spline_filter1d", image, order, number % len(shape) - 1, mode=mode)
        if order > 1:
            compare("spline_filter", image, order, mode=mode)
