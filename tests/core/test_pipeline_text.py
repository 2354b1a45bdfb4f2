import numpy as np
import pytest
from harness import apply, noise, refusal

IMAGE = noise((6, 7))


@pytest.mark.parametrize(
    "text",
    [
        "convolve kernel=1,2/3,4!convert scale=0.5",
        "  convolve   kernel = 1, 2 / 3, 4  !  convert scale = .5 ;",
        "\ufeffconvolve kernel=1,2/  # top row\r\n\t3,4\r\n! convert scale=5e-1\r\n",
        "Convolve KERNEL='1,2/3,4' Border=Mirror ! convert scale=\"0.5\"",
        "@in ! convolve kernel=+1,2./3,4 normalize=false ! @a ; @a ! convert scale=0.5",
    ],
)
def test_text_as_people_type_it(text):
    clean = apply(IMAGE, "convolve kernel=1,2/3,4 ! convert scale=0.5")
    np.testing.assert_array_equal(apply(IMAGE, text), clean)


@pytest.mark.parametrize(
    "text, word, advice",
    [
        ("box radius=1 ! gausian sigma=2", "gausian", "did you mean 'gaussian'"),
        ("gaussian sigam=2", "sigam", "did you mean 'sigma'"),
        ("gaussian sigma=2 border=mirorr", "mirorr", "did you mean 'mirror'"),
        ("box radius=1 ! @soft ; @sotf ! box radius=1", "sotf", "did you mean 'soft'"),
        ("gaussian sigma=2 box radius=1", "box", "put '!' before"),
        ("gaussian sigma=two", "two", "number"),
        ("gaussian sigma=nan", "nan", "sigma"),
        ("gaussian sigma=-1", "-1", "sigma"),
        ("gaussian sigma=1,2,3,4", "1,2,3,4", "sigma"),
        ("box radius=1.5", "1.5", "whole"),
        ("box radius=1e18", "1e18", "radius"),
        ("gaussian", "gaussian", "sigma"),
        ("convolve kernel=1,2/3", "1,2/3", "row"),
        ("convolve kernel='1,2", "'", "never closed"),
        ("convert scale=1);}", "1)", "scale"),
    ],
)
def test_a_mistake_is_pointed_at(text, word, advice):
    *message, line, marks = refusal(IMAGE, text, status=2).splitlines()
    assert advice in " ".join(message)
    assert line[marks.index("^") : len(marks)] == word


@pytest.mark.parametrize(
    "text", ["box radius=1 !", "! box radius=1", "box radius=1 radius=2", "@in ! @in", "@", "="]
)
def test_incomplete_or_repeated_text_is_refused(text):
    assert "^" in refusal(IMAGE, text, status=2)


def test_random_text_never_crashes():
    words = ["box", "crop", "radius", "x", "=", "1", "!", ";", "@", "in", "a", ",", "/", "'", "#"]
    random = np.random.default_rng(0)
    for _ in range(60):
        text = "".join(word + random.choice(["", " "]) for word in random.choice(words, 8))
        assert refusal(IMAGE, f"{text}\n! nonsense", status=2)
