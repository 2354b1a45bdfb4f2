"""Animated PNGs, and pictures that follow each other in a file or a pipe, compared with Pillow."""

import io
import itertools
import json
import struct
import subprocess
import zlib
from pathlib import Path

import nibabel
import numpy as np
import png
import pytest
from harness import RUN, noise, refusal, run
from PIL import Image, ImageSequence

FRAMES = noise((3, 6, 8, 3), "u1")
KEEP, CLEAR, RESTORE = range(3)
# Pillow's name for each extension's format. It writes floats in one channel as a PFM.
FORMATS = {"png": "PNG", "jpg": "JPEG", "ppm": "PPM", "pfm": "PPM"}


def encoded(samples, kind="jpg", **options):
    content = io.BytesIO()
    picture = Image.fromarray(samples[..., 0] / np.float32(7) if kind == "pfm" else samples)
    picture.save(content, FORMATS.get(kind, kind), **options)
    return content.getvalue()


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def read(content, *words):
    """Returns the samples of a file's content, and the warnings."""
    Path("in").write_bytes(content)
    warnings = run("-i", "in", "-o", "out.npy", *words).stderr
    return np.load("out.npy").squeeze(), warnings


def failure(content, *words, status=1):
    Path("in").write_bytes(content)
    return run("-i", "in", "-o", "refused.npy", *words, status=status).stderr


def piped(content, *words):
    done = subprocess.run([RUN, *words], input=content, capture_output=True, check=True)
    return done.stdout


def apng(frames, has_still=False, claimed=None):
    """Returns an APNG. A frame is its samples, x, y, disposal and whether it blends."""

    def packed(samples):
        rows = samples.astype(samples.dtype.newbyteorder(">"))
        return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))

    first, numbers = frames[0][0], itertools.count()
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[first.shape[2]]
    header = struct.pack(">IIBB3x", first.shape[1], first.shape[0], 8 * first.itemsize, colour)
    chunks = [(b"IHDR", header), (b"acTL", struct.pack(">II", claimed or len(frames), 0))]
    if has_still:
        chunks.append((b"IDAT", packed(~first)))
    for index, (samples, x, y, disposal, blends) in enumerate(frames):
        place = next(numbers), samples.shape[1], samples.shape[0], x, y
        chunks.append((b"fcTL", struct.pack(">5IHHBB", *place, 4, 0, disposal, blends)))
        for part in [packed(samples)[:9], packed(samples)[9:]]:
            is_still = index == 0 and not has_still
            number = b"" if is_still else struct.pack(">I", next(numbers))
            chunks.append((b"IDAT" if is_still else b"fdAT", number + part))
    content = io.BytesIO()
    png.write_chunks(content, [*chunks, (b"IEND", b"")])
    return content.getvalue()


def pillows_frames(content, mode):
    return np.stack(
        [f.convert(mode) for f in ImageSequence.Iterator(Image.open(io.BytesIO(content)))]
    )


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_an_animation_that_pillow_wrote(mode):
    samples = noise((6, 8, 4), "u1")[None].repeat(3, 0)
    samples[1:, 2:4, 3:6] = noise((2, 2, 3, 4), "u1", seed=1)
    first, *rest = (Image.fromarray(each).convert(mode.replace("P", "RGB")) for each in samples)
    if mode == "P":
        first = first.quantize(16)
        rest = [each.quantize(palette=first) for each in rest]
    first.save("in.png", save_all=True, append_images=rest, duration=40)
    content = Path("in.png").read_bytes()
    np.testing.assert_array_equal(
        read(content)[0], pillows_frames(content, mode.replace("P", "RGB"))
    )


# Pillow does not undo a frame that blends, so that case is left to the next test.
@pytest.mark.parametrize(
    "disposal, blends", [(KEEP, 0), (KEEP, 1), (CLEAR, 0), (CLEAR, 1), (RESTORE, 0)]
)
def test_frames_are_drawn_as_pillow_draws_them(disposal, blends):
    # Pillow blends correctly only where alpha is 0 or 255.
    samples = noise((4, 6, 8, 4), "u1")
    samples[..., 3] = np.where(samples[..., 3] > 99, 255, 0)
    parts = [(samples[i, : 2 + i, :4], i, 3 - i, disposal, blends) for i in [1, 2, 3]]
    content = apng([(samples[0], 0, 0, disposal, False), *parts])
    np.testing.assert_array_equal(read(content)[0], pillows_frames(content, "RGBA"))


@pytest.mark.parametrize("dtype, channels", [("u1", 4), ("u2", 2)])
def test_translucent_frames_are_laid_over_each_other(dtype, channels):
    samples = noise((2, 6, 8, channels), dtype) | 1
    below, above = samples / np.iinfo(dtype).max
    weights = above[..., -1:], below[..., -1:] * (1 - above[..., -1:])
    colours = (above * weights[0] + below * weights[1]) / sum(weights)
    expected = np.dstack([colours[..., :-1], sum(weights)]) * np.iinfo(dtype).max
    undone = samples[1], 0, 0, RESTORE, True
    frames = read(apng([(samples[0], 0, 0, KEEP, True), undone, undone]))[0]
    np.testing.assert_allclose(frames, [samples[0], expected, expected], 0, 0.5001)


def test_a_still_picture_is_no_frame_and_is_named():
    frames, warnings = read(apng([(each, 0, 0, KEEP, False) for each in FRAMES], has_still=True))
    np.testing.assert_array_equal(frames, FRAMES)
    assert "still picture" in warnings


def test_the_delay_is_the_frame_interval():
    Path("in.png").write_bytes(apng([(each[..., :1], 0, 0, KEEP, False) for each in FRAMES]))
    run("-i", "in.png", "-o", "out.nii")
    assert nibabel.load("out.nii").header.get_zooms()[3] == pytest.approx(0.04)


def test_uneven_delays_are_named():
    others = {"append_images": [Image.fromarray(FRAMES[1])], "duration": [10, 500]}
    assert "uneven" in read(encoded(FRAMES[0], "png", save_all=True, **others))[1]


def test_a_damaged_animation_is_refused():
    frames = [(each, 0, 0, KEEP, False) for each in FRAMES]
    assert "should have 4 frames" in failure(apng(frames, claimed=4))
    assert "damaged" in failure(apng([*frames, (FRAMES[0], 1, 0, KEEP, False)]))
    whole = apng(frames)
    assert "cut short" in failure(whole[:-40])
    assert "damaged" in failure(whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:])
    assert "--select" in failure(whole + whole)


@pytest.mark.parametrize("kind", FORMATS)
def test_pictures_in_a_pipe_are_frames_both_ways(kind):
    pictures = [encoded(each, kind) for each in FRAMES]
    frames = np.load(io.BytesIO(piped(b"".join(pictures), "-i", "-", "-o", "-.npy")))
    np.testing.assert_array_equal(frames.squeeze(), [decoded(each) for each in pictures])
    singly = [piped(each, "-i", "-", "-o", f"-.{kind}") for each in pictures]
    assert piped(b"".join(pictures), "-i", "-", "-o", f"-.{kind}") == b"".join(singly)


@pytest.mark.parametrize("kind", FORMATS)
def test_pictures_that_differ_are_refused_unless_selected(kind):
    pictures = [encoded(each, kind) for each in [FRAMES[0], FRAMES[1], FRAMES[2, :4]]]
    content = b"\n".join(pictures)
    message = failure(content)
    assert "picture 3 is 8x4" in message and "--select" in message
    np.testing.assert_array_equal(read(content, "--select", "1")[0], decoded(pictures[2]))
    assert len(read(content, "--select", "0")[0]) == 2
    assert "no image '2'" in failure(content, "--select", "2", status=2)
    listed = json.loads(run("--info", "in", "--json").stdout)["images"]
    assert [(each["height"], each["frames"]) for each in listed] == [(6, 2), (4, 1)]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_last_picture_that_is_cut_short_and_other_bytes(kind):
    whole = encoded(FRAMES[0], kind)
    message = failure(whole + whole[:-20])
    assert "picture 2" in message and "cut short" in message
    samples, warnings = read(whole + b"\0\0\0\x18ftypmp42" + bytes(range(99)))
    np.testing.assert_array_equal(samples, decoded(whole))
    assert "bytes after" in warnings


def test_plain_and_raw_netpbm_pictures_mix():
    frames, warnings = read(b"P2 2 1 255 # P\n 1 2\nP5 2 1 255\n\3\4P1 2 1 01\n")
    np.testing.assert_array_equal(frames, [[1, 2], [3, 4], [255, 0]])
    assert not warnings


def tags(make, orientation=1):
    block = Image.Exif()
    block.update({271: make, 274: orientation})
    return block


def test_each_jpeg_has_its_own_orientation_and_padding():
    pictures = [encoded(FRAMES[0], exif=tags("A", turn), progressive=True) for turn in [1, 3]]
    frames, warnings = read(bytes(5000).join(pictures) + bytes(5000))
    np.testing.assert_array_equal(frames, [decoded(pictures[0]), decoded(pictures[1])[::-1, ::-1]])
    assert "frames after the first" in warnings and "bytes after" not in warnings


CONTAINER = b'<x xmlns:Container="http://ns.google.com/photos/1.0/container/"/>'
WITH_ATTACHMENTS = {
    "MPO": encoded(FRAMES[0], "MPO", save_all=True, append_images=[Image.fromarray(FRAMES[1])]),
    "depth map": encoded(FRAMES[0], xmp=CONTAINER) + encoded(FRAMES[1, ..., 0]),
    "preview": encoded(FRAMES[0], exif=tags("Acme")) + encoded(FRAMES[1, :3, :4]),
}


@pytest.mark.parametrize("content", WITH_ATTACHMENTS.values(), ids=WITH_ATTACHMENTS)
def test_what_a_camera_appends_is_named_and_is_no_frame(content):
    samples, warnings = read(content)
    np.testing.assert_array_equal(samples, decoded(content))
    assert "pictures after the main one" in warnings
    np.testing.assert_array_equal(read(content * 2)[0], [decoded(content)] * 2)


def test_a_series_to_one_file_is_refused_with_the_way_out():
    assert "-o 'frame_%04d.png'" in refusal(FRAMES, "", "--axes", "tyxc", output="out.png")


@pytest.mark.parametrize("extension", ["npy", "nii", "nii.gz", "exr"])
def test_a_second_file_that_is_not_read_is_named(extension):
    np.save("picture.npy", FRAMES[0])
    run("-i", "picture.npy", "-o", f"one.{extension}")
    content = Path(f"one.{extension}").read_bytes()
    assert "follows" not in read(content)[1]
    samples, warnings = read(2 * content)
    assert warnings.count("follows the first") == 1
    np.testing.assert_array_equal(samples, FRAMES[0])
