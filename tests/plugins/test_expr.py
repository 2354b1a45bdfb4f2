"""The `expr` filter, compared with the same formulas in NumPy."""

import random

import numpy as np
import pytest
from harness import VARIANTS, apply, disguise, noise, refusal, run
from numpy.testing import assert_allclose, assert_array_equal

ONE_VALUE = (
    "abs sign floor ceil trunc round sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan"
)
ONE_VALUE += " asin acos atan sinh cosh tanh isnan isinf isfinite"
NUMPY = {name: getattr(np, name) for name in ONE_VALUE.split()}
NUMPY |= {"min": np.minimum, "max": np.maximum, "clamp": np.clip, "clip": np.clip, "pow": np.pow}
NUMPY |= {"atan2": np.atan2, "hypot": np.hypot, "mix": lambda a, b, t: a + (b - a) * t}
NUMPY |= {"where": lambda c, a, b: np.where(c != 0, a, b), "pi": np.pi, "e": np.e}


def by_channel(formulas, images):
    """Computes many formulas with one kernel, each in a channel of its own."""
    choice = " : ".join(f"channel == {i} ? ({f})" for i, f in enumerate(formulas)) + " : 0"
    a, b, c = images
    result = apply(
        np.dstack([a] * len(formulas)),
        f"expr f='{choice}' b=@b c=@c",
        "--axes",
        "yxc",
        b=b[..., None],
        c=c[..., None],
    )
    return np.moveaxis(result, 2, 0)


def assert_as_python(formulas, images, **tolerance):
    """Asserts that each formula gives what Python and NumPy make of the same text."""
    names = NUMPY | dict(zip("abc", (image.astype(float) for image in images), strict=True))
    for formula, result in zip(formulas, by_channel(formulas, images), strict=True):
        with np.errstate(all="ignore"):
            expected = eval(formula.replace("^", "**"), {}, names) + np.zeros(result.shape)
        assert_allclose(result, expected, **tolerance, err_msg=formula)


def test_every_function_is_numpys():
    images = [4 * noise((9, 30), seed=seed) - 2 for seed in range(3)]
    images[0][0, :7] = [np.nan, np.inf, -np.inf, 0.5, 1.5, -2.5, 0]
    formulas = [f"{name}(a)" for name in ONE_VALUE.split()]
    formulas += [f"{name}(a, b)" for name in ["min", "max", "pow", "atan2", "hypot"]]
    formulas += ["min(b, a)", "a % b", "clamp(a, b, c)", "clip(a, -1, 1)", "mix(b, c, a)"]
    formulas += ["where(a > b, b, c)", "-a^2", "2^-b", "2^b^2", "a**3", "pi * e - 1.5e-1 + .5"]
    assert_as_python(formulas, images, rtol=2e-5, atol=1e-6)


def test_random_formulas_bind_as_in_python():
    dice = random.Random(6)

    def formula(depth):
        if depth == 0:
            return dice.choice(["a", "b", "c", "2", "3", "-a"])
        left, right = formula(depth - 1), formula(dice.randrange(depth))
        if dice.random() < 0.2:
            return f"1 * ({left} {dice.choice(['<', '<=', '>', '>=', '==', '!='])} {right})"
        text = left + dice.choice(["+", " - ", "*", " * ", "-"]) + right
        return f"({text})" if dice.random() < 0.3 else text

    images = [(noise((9, 30), "u1", seed) % 5).astype("f4") - 2 for seed in range(3)]
    assert_as_python([formula(3) for _ in range(25)], images, rtol=0)


def test_logic():
    a, b = np.array([[0, 0, 2, 2]], "f4"), np.array([[0, 3, 0, 3]], "f4")
    expected = {
        "a and b": [0, 0, 0, 1],
        "a || b": [0, 1, 1, 1],
        "not a > 1 OR b && a": [1, 1, 0, 1],
        "!a + 1": [2, 2, 1, 1],
        "a ? b ? 1 : 2 : b ? 3 : 4": [4, 3, 2, 1],
    }
    assert by_channel(list(expected), [a, b, b])[:, 0].tolist() == list(expected.values())


def test_positions_are_the_whole_images_in_any_tile():
    z, y, x, channel = np.indices((5, 20, 30, 2))
    formula = "x + width * (y + height * (z + depth * (channel + channels)))"
    result = apply(np.zeros(x.shape, "u1"), f"expr type=u16 f={formula}", "--tile", 8)
    assert_array_equal(result, x + 30 * (y + 20 * (z + 5 * (channel + 2))))


def test_integers_round_and_saturate():
    image = np.array([[0, 1, 3, 200]], "u1")
    assert apply(image, "expr f=a*a/a*1.5").tolist() == [[0, 2, 4, 255]]


@pytest.mark.parametrize(
    "words",
    [
        ["expr", "f=a != 1 ? 2 * a - b : 9", "b=@in", "!", "relu"],
        ["expr F = A != 1 ? 2*A - B : 9 b = @in ! relu"],
        ["expr b=@in f=a != 1 # most\r\n ? 2*a-b\r\n : 9\r\n! relu"],
    ],
)
def test_a_formula_needs_no_quotes(words):
    np.save("in.npy", np.array([[1, 2, -3]], "f4"))
    run("-i", "in.npy", "-o", "out.npy", *words)
    assert np.load("out.npy").tolist() == [[9, 2, 0]]


@pytest.mark.parametrize(
    "formula, marks, words",
    [
        ("2*a+", "    ^", "ends where a value"),
        ("2a", " ^", "expected an operator"),
        ("(a+1", "    ^", "')'"),
        ("sqr(a)", "^^^", "sqrt"),
        ("a + foo", "    ^^^", "unknown name 'foo'"),
        ("a*b", "  ^", "add b=@"),
        ("1 + min(a)", "    ^^^", "takes 2 values"),
        ("a = 1", "  ^", "'=='"),
        ("0 < a < 1", "      ^", "'and'"),
        ("a*0,5", "   ^", "decimal mark"),
        ("1e99", "^^^^", "too large"),
        ("a × 2", "  ^", "not '×'"),
        ("a; } kernel void k() {", " ^", "not ';'"),
        ("a /* b */", "   ^", "expected a value"),
    ],
)
def test_a_mistake_is_pointed_at(formula, marks, words):
    message, shown, pointer = refusal(noise((2, 2)), f'expr f="{formula}"', status=2).splitlines()
    assert words in message
    assert (shown, pointer) == (f"  {formula}", f"  {marks}")


@pytest.mark.parametrize(
    "formula", ["(" * 5000 + "a" + ")" * 5000, "-" * 5000 + "a", "a+" * 5000 + "a"], ids=len
)
def test_a_formula_past_the_limits(formula):
    assert "past the limit" in refusal(noise((2, 2)), f"expr f={formula}", status=2)


def test_images_of_other_sizes():
    np.save("b.npy", noise((3, 2)))
    assert "must have the size" in refusal(noise((2, 2)), "expr f=a+b b=@b", "-i", "b=b.npy")


# OpenCL allows sloppy division, and only some compilers have an option against it.
DIVIDERS = {"own": {}}
if "cpu" in VARIANTS:
    DIVIDERS["with the option"] = disguise(sloppy_division=1)
    DIVIDERS["without the option"] = disguise(sloppy_division=1, no_exact_division=1)


@pytest.mark.parametrize("divider", DIVIDERS)
def test_division_and_square_roots_round_correctly(divider):
    whole = np.mgrid[0:256, 1:257].astype("f4")
    spread = [np.exp2(60 * noise((256, 256), seed=seed) - 30) for seed in range(2)]
    a, b = np.concatenate([whole, spread], axis=1)
    a[300:400], b[350:450] = -a[300:400], -b[350:450]
    special = np.array([0, -0.0, 1, -3, np.inf, -np.inf, np.nan], "f4")
    a[-1, :49], b[-1, :49] = np.repeat(special, 7), np.tile(special, 7)
    formula = "channel == 0 ? a / b : channel == 1 ? sqrt(a) : channel == 2 ? floor(a / 41) : a % b"
    # The mock rewrites a program's source, so the program must not come from the cache.
    env = DIVIDERS[divider] | {"CLFILTER_CACHE": ""}
    result = apply(np.dstack([a] * 4), f"expr f='{formula}' b=@b", b=b, env=env)
    with np.errstate(all="ignore"):
        expected = np.dstack([a / b, np.sqrt(a), np.floor(a / np.float32(41)), a % b])
    np.testing.assert_array_equal(result, expected)
    zeros = expected[..., :2] == 0
    assert (np.signbit(result[..., :2]) == np.signbit(expected[..., :2]))[zeros].all()


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
def test_the_mocks_plain_division_is_sloppy():
    env = DIVIDERS["without the option"] | {"CLFILTER_CACHE": ""}
    env |= disguise(miscompiles="clf_is_normal_field(above) &&|false &&")
    assert apply(np.full((2, 2), 41, "f4"), "expr f=floor(a/41)", env=env).max() == 0


@pytest.mark.parametrize(
    "args, rounds",
    [(args, True) for args in ["a/b b=@in", "a*0.5", "sqrt(a)", "a^-1", "a>3?a/2:a", "b b=@real"]]
    + [(args, False) for args in ["a/2 type=u16", "a/2 type=f32", "2*round(a/2)", "a/3>b b=@real"]]
    + [(args, False) for args in ["a^2-x%3", "255/5*a", "a/0.5", "sqrt(a)>2?a:0", "2^a"]],
)
def test_fractions_that_an_integer_type_loses_bring_a_warning(args, rounds):
    np.save("in.npy", np.ones((2, 2), "u2"))
    np.save("real.npy", np.ones((2, 2), "f4"))
    sides = ["-i", "real=real.npy"] * ("@real" in args)
    told = run("-i", "in.npy", *sides, "--explain", f"expr f={args}").stderr
    assert ("warning: expr" in told and "type=f32" in told) if rounds else not told


def test_floats_bring_no_warning_of_rounding():
    np.save("in.npy", np.ones((2, 2), "f2"))
    assert not run("-i", "in.npy", "--explain", "expr f=a/3").stderr


def test_other_numbers_compile_nothing(tmp_path):
    image, env = noise((4, 4)), {"CLFILTER_CACHE": tmp_path / "cache"}
    programs = set()
    for gain, offset, power in [("2", "1", "2.2"), ("1/255", "-0.5", "-1"), ("-pi", "0", "5")]:
        result = apply(image, f"expr f={gain}*a^{power}+{offset}", env=env)
        expected = eval(f"{gain}*a**{power}+{offset}", {"a": image.astype(float), "pi": np.pi})
        assert_allclose(result, expected, 1e-5, 1e-7)
        programs.add(frozenset(path for path in env["CLFILTER_CACHE"].rglob("*") if path.is_file()))
    assert len(programs) == 1 and programs.pop()


def test_more_numbers_than_a_stage_can_pass():
    image = np.arange(200, dtype="f4").reshape(10, 20)
    formula = "+".join(f"(a>{2 * i})" for i in range(100))
    assert_array_equal(apply(image, f"expr f={formula}"), np.ceil(image / 2))
