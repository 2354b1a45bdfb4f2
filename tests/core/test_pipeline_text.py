"""Pipeline text: the spellings that are accepted, and the messages for mistakes."""

from pathlib import Path

import numpy as np
import pytest
from harness import apply, noise, refusal, run

IMAGE = noise((6, 7))


@pytest.mark.parametrize(
    "text",
    [
        "convolve kernel=1,2/3,4!convert scale=0.5",
        "  convolve   kernel = 1, 2 / 3, 4  !  convert scale = .5 ;",
        "\ufeffconvolve kernel=1,2/  # top row\r\n\t3,4\r\n! convert scale=5e-1\r\n",
        "Convolve KERNEL='1,2/3,4' Border=Mirror ! convert scale=\"0.5\"",
        "@in ! convolve kernel=+1,2./3,4 normalize=false ! @a ; @a ! convert scale=0.5",
        "@IN ! CONVOLVE KERNEL = 1 , 2 / 3 , 4 NORMALIZE=No ! @Half ; @HALF ! EXPR F = A / 2",
        "convolve kernel=1,2/#the \u201ctop\u201d row\r3,4#last\r! expr f=a#not b=1\n/2",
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
    "text, character, cause",
    [
        ("convolve kernel=0,\u22121,0", "\u2212", "typographic minus"),
        ("convert offset='\u20131'", "\u2013", "typographic minus"),
        ("expr f=2*a \u2212 1", "\u2212", "typographic minus"),
        ("expr f=\u201c2 * a\u201d", "\u201c", "typographic quote"),
        ("box radius=1 border=\u2018wrap\u2019", "\u2018", "typographic quote"),
        ("unet weights=\u201cmy file.tza\u201d", "\u201c", "typographic quote"),
        ("gaussian\u00a0sigma=2", "\u00a0", "no-break space"),
        ("gaussian sigma=2\u00a0! relu", "\u00a0", "no-break space"),
        ("relu !\u202frelu", "\u202f", "no-break space"),
        ("relu\u200b", "\u200b", "invisible"),
    ],
)
def test_a_pasted_character_is_named(text, character, cause):
    message, line, marks = refusal(IMAGE, text, status=2).splitlines()
    assert cause in message and line[marks.index("^")] == character


def test_a_path_may_hold_typographic_characters():
    path = "./Zo\u00eb\u2019s\u00a0net\u20131.tza"
    assert f"{path}: No such file" in refusal(IMAGE, f"unet weights={path}")


@pytest.mark.parametrize(
    "start, repeated, count, cause",
    [
        ("relu", " ! relu", 4096, "at most 4096 stages"),
        ("@in", " ; @in", 4096, "at most 4096 chains"),
        ("relu ! @", "a", 64, "at most 63 characters"),
        ("gaussian sigma=1", ",1", 1 << 22, "at most three numbers"),
        ("convolve kernel=1", "/1", 1 << 22, "limit of 4194304 numbers"),
        ("expr f=", "(", 1 << 22, "nests past the limit"),
        ("expr f=a", "\v+a", 1 << 21, "limit of 1000 terms"),
    ],
)
def test_text_past_a_limit(start, repeated, count, cause):
    Path("long.txt").write_text(start + repeated * count)
    np.save("in.npy", IMAGE)
    assert cause in run("-i", "in.npy", "-o", "out.npy", "-f", "long.txt", status=2).stderr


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
