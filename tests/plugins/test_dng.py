"""Developing DNG files, compared with the specification's formulas in NumPy and SciPy."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from dng import MOSAIC, fractions, gain_map, opcode, opcode_list, tags_of, upright, write_dng
from harness import noise, run
from scipy.ndimage import convolve, map_coordinates

WHITE, WHOLE = 16000, (0, 0, *MOSAIC.shape)
SAMPLES = MOSAIC // 4 + 1000
# With no balance or matrix, and with floats throughout, only the steps under test remain.
NEUTRAL = "develop balance=1,1,1 matrix=1,0,0/0,1,0/0,0,1"
PLAIN = f"convert type=f32 ! demosaic method=bilinear ! {NEUTRAL}"


def developed(pipeline=PLAIN, *words):
    run("-i", "in.dng", "-o", "out.npy", *words, pipeline)
    return np.load("out.npy")


def interpolated(mosaic, corner=(0, 0)):
    """Demosaics bilinearly. `corner` is where the mosaic starts in an RGGB pattern."""
    y, x = np.indices(mosaic.shape) + np.reshape(corner, (2, 1, 1))
    square, cross = np.outer([1, 2, 1], [1, 2, 1]), np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]])
    return np.dstack(
        [
            convolve(1.0 * mosaic * (y % 2 + x % 2 == colour), weights / 4, mode="mirror")
            for colour, weights in enumerate([square, cross, square])
        ]
    )


def gain_field(gains, shape, origin=(0, 0), spacing=None):
    """Returns one plane of a gain map at the centre of every site."""
    spacing = spacing or 1 / np.maximum(np.array(gains.shape) - 1, 1)
    places = [
        (((np.indices(shape)[axis] + 0.5) / shape[axis] - origin[axis]) / spacing[axis])
        for axis in range(2)
    ]
    return map_coordinates(gains.astype(float), places, order=1, mode="nearest")


def turned(picture, orientation):
    return np.dstack([upright(picture[..., c].astype("f4"), orientation) for c in range(3)])


def assert_close(actual, exact):
    np.testing.assert_allclose(actual, exact, rtol=0, atol=2e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_step_at_once_in_every_orientation(orientation):
    top, left = orientation % 3, orientation // 3 + 1
    active = SAMPLES[top:31, left:46]
    height, width = active.shape
    pattern = np.round(500 + 40 * noise((3, 4), "f8"), 3)
    by_column, by_row = (np.round(20 * noise(n, "f8", n) - 8, 3) for n in [width, height])
    y, x = np.indices(active.shape)
    black = pattern[y % 3, x % 4] + by_column + by_row[:, None]
    linear = (active - black) / (WHITE - black.max())

    site_maps = []
    for site, (row, column) in enumerate(np.ndindex(2, 2)):
        gains = 1 + noise((4, 5, 1), seed=site)
        site_maps.append(gain_map(gains, (row, column, height, width), (2, 2), optional=site % 2))
        linear[row::2, column::2] *= gain_field(gains[..., 0], active.shape)[row::2, column::2]
    gains, grid = 0.5 + noise((3, 2, 3)), {"origin": (0.1, 0.2), "spacing": (0.3, 0.5)}
    factors = np.ones((height, width, 3))
    fields = np.dstack([gain_field(gains[..., c], active.shape, **grid) for c in range(3)])
    factors[2:20:3, 5:40] = fields[2:20:3, 5:40]

    write_dng(
        SAMPLES,
        options={"byteorder": "<>"[orientation % 2]},
        Orientation=[orientation],
        ActiveArea=[top, left, 31, 46],
        BlackLevelRepeatDim=[3, 4],
        BlackLevel=("2I", fractions(pattern)),
        BlackLevelDeltaH=fractions(by_column),
        BlackLevelDeltaV=fractions(by_row),
        OpcodeList2=opcode_list(*site_maps),
        OpcodeList3=opcode_list(gain_map(gains, (2, 5, 20, 40), (3, 1), (0, 3), **grid)),
        DefaultCropOrigin=[3, 2],
        DefaultCropSize=("2I", fractions([36, 25])),
        BaselineExposure=fractions([0.75]),
        BaselineExposureOffset=fractions([-0.25]),
    )
    assert not run("--info", "in.dng").stderr
    picture = (interpolated(linear) * factors * 2**0.5)[2:27, 3:39]
    # The crop hides the one edge that differs, where LibRaw widens an odd margin.
    assert_close(developed(), turned(picture, orientation))
    visible = active[top % 2 :, left % 2 :].copy()
    np.testing.assert_array_equal(developed(""), upright(visible, orientation))


def write_shaded(samples=SAMPLES, gains=None, **changes):
    """Writes a DNG with one gain map, and returns its corrected mosaic."""
    gains = 1 + noise((3, 3, 1)) if gains is None else gains
    write_dng(samples, OpcodeList2=opcode_list(gain_map(gains, (0, 0, *samples.shape))), **changes)
    return (samples - 512.0) / (WHITE - 512) * gain_field(gains[..., 0], samples.shape)


def test_maps_follow_crops_tiles_and_changes_of_unit():
    linear = write_shaded(DefaultCropOrigin=[2, 2], DefaultCropSize=[40, 20])
    whole = developed()
    np.testing.assert_array_equal(developed(PLAIN, "--tile", 7), whole)
    assert_close(developed(f"{PLAIN} crop=false"), interpolated(linear))
    assert_close(developed(f"convert type=f32 scale=0.25 offset=9 ! {PLAIN}"), whole)
    # The user's own crop takes the place of the default one.
    assert_close(developed(f"crop x=5 y=3 ! {PLAIN}"), interpolated(linear[3:, 5:], (3, 5)))


def test_demosaic_keeps_the_type_and_can_leave_the_samples_alone():
    exact = interpolated(write_shaded()) * (WHITE - 512) + 512
    result = developed("demosaic method=bilinear")
    assert result.dtype == np.uint16
    np.testing.assert_allclose(result, exact, rtol=0, atol=0.51)
    plain = developed("demosaic method=bilinear correct=false")
    np.testing.assert_array_equal(plain, np.rint(interpolated(SAMPLES)))


def test_the_two_greens_have_their_own_black_levels():
    black = np.array([[200, 100], [300, 200]])
    samples = (np.tile(black, (16, 24)) + 5000).astype("u2")
    write_dng(samples, BlackLevelRepeatDim=[2, 2], BlackLevel=list(black.flat))
    assert_close(developed(f"demosaic ! {NEUTRAL}"), 5000 / (WHITE - 300))


def test_given_parameters_replace_the_files():
    write_dng(
        SAMPLES, BlackLevelRepeatDim=[2, 2], BlackLevel=[9, 20, 20, 90], BaselineExposure=[1, 1]
    )
    mosaic = interpolated(SAMPLES.astype(float))
    assert_close(developed(f"{PLAIN} black=100 exposure=0"), (mosaic - 100) / (WHITE - 100))
    assert_close(developed(f"{PLAIN} white=9000"), 2 * (mosaic - [9, 20, 90]) / [8991, 8980, 8910])


def test_a_linearization_table_comes_before_the_levels():
    table = (np.arange(256) ** 2 // 8).astype("u2")
    codes = noise(MOSAIC.shape, "u1")
    write_dng(codes, LinearizationTable=list(table), BlackLevel=[64], WhiteLevel=[8128])
    assert_close(developed(), interpolated((table[codes] - 64.0) / (8128 - 64)))


def test_deltas_and_factors_for_rows_and_columns():
    linear, opcodes = (SAMPLES - 512.0) / (WHITE - 512), []
    area = linear[3:20:2, 4:40:3]
    for number, shape in [(10, (9, 1)), (11, (12,)), (12, (9, 1)), (13, (12,))]:
        values = noise(shape, seed=number) / 10 + (number > 11)
        head = struct.pack(">9I", 3, 4, 20, 40, 0, 1, 2, 3, values.size)
        opcodes.append(opcode(number, head + values.astype(">f4").tobytes()))
        area[:] = area * values if number > 11 else area + values
    write_dng(SAMPLES, OpcodeList2=opcode_list(*opcodes))
    assert_close(developed(), interpolated(linear))


@pytest.mark.parametrize("stops", [-1, 0, 1])
def test_a_saturated_sensor_is_white_under_any_gain_and_exposure(stops):
    gains = np.array([[[0.5], [4.0]]])
    write_shaded(np.full_like(SAMPLES, WHITE), gains, BaselineExposure=[stops, 1])
    assert (developed("demosaic ! develop ! tonemap curve=clip") == 255).all()
    linear = write_shaded(BaselineExposure=[stops, 1])
    assert_close(developed(), interpolated(linear) * 2.0**stops)


@pytest.mark.parametrize(
    "words, changes",
    [
        ("WarpRectilinear in OpcodeList3", {"OpcodeList3": opcode_list(opcode(1, bytes(68)))}),
        ("FixBadPixelsConstant", {"OpcodeList1": opcode_list(opcode(4, bytes(8)))}),
        ("unknown opcode", {"OpcodeList2": opcode_list(opcode(99))}),
        ("GainMap in OpcodeList1", {"OpcodeList1": opcode_list(gain_map(noise((2, 2, 1)), WHOLE))}),
        ("damaged", {"OpcodeList2": opcode_list(gain_map(np.full((2, 2, 1), np.nan), WHOLE))}),
        ("damaged", {"OpcodeList2": opcode_list(gain_map(noise((2, 2, 1)), WHOLE))[:-1]}),
        ("damaged BlackLevelDeltaV", {"BlackLevelDeltaV": [0, 1]}),
        ("not square", {"DefaultScale": [2, 1, 1, 1]}),
        ("DefaultUserCrop", {"DefaultUserCrop": fractions([0.1, 0, 0.9, 1])}),
        ("ProfileToneCurve", {"ProfileToneCurve": [0, 0, 0.5, 0.6, 1, 1]}),
        ("crop that lies outside", {"DefaultCropOrigin": [99, 0]}),
        (None, {"OpcodeList3": opcode_list(opcode(1, bytes(68), optional=True))}),
        (None, {"DefaultScale": [1, 1, 1, 1], "DefaultUserCrop": fractions([0, 0, 1, 1])}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_step_that_is_skipped_is_named(words, changes):
    write_dng(**changes)
    told = run("-i", "in.dng", "--explain", "demosaic ! develop").stderr
    assert ("warning" in told and words in told) if words else not told


def test_an_ordinary_file_develops_in_one_launch_and_its_entries_are_used_up():
    write_dng(BlackLevelRepeatDim=[2, 2], BlackLevel=[9, 20, 20, 90], BaselineExposure=[1, 2])
    plan = run("-i", "in.dng", "--explain", "demosaic ! develop ! tonemap").stdout
    assert plan.count("fused: ") == 2 and "demosaic_correct" not in plan
    write_shaded(DefaultCropSize=[40, 20], BaselineExposure=[1, 2])
    told = run("-i", "in.dng", "-o", "out.npy").stderr
    assert all(words in told for words in ["gain maps", "default crop", "baseline exposure"])
    assert "camera's" not in run("-i", "in.dng", "-o", "out.npy", "demosaic ! develop").stderr


def test_the_mosaics_own_directory_behind_a_preview_holds_the_steps():
    gains = 1 + noise((3, 3, 1))
    own = tags_of(OpcodeList2=opcode_list(gain_map(gains, (0,) * 4)), DefaultCropSize=[40, 20])
    with tifffile.TiffWriter("in.dng") as file:
        first = tags_of(BlackLevel=None, WhiteLevel=None, BaselineExposure=[1, 1])
        file.write(noise((8, 8, 3), "u1"), subfiletype=1, subifds=1, extratags=first, metadata=None)
        file.write(SAMPLES, photometric="cfa", extratags=own, metadata=None)
    linear = (SAMPLES - 512.0) / (WHITE - 512) * gain_field(gains[..., 0], SAMPLES.shape)
    assert_close(developed(), 2 * interpolated(linear)[:20, :40])


def test_each_file_of_a_batch_has_its_own_maps_across_a_wide_frame():
    samples, exact = np.tile(SAMPLES[:24], 45), {}
    for seed in range(2):
        exact[seed] = interpolated(write_shaded(samples, 1 + noise((3, 9, 1), seed=seed)))
        Path("in.dng").rename(f"{seed}.dng")
    run("-i", "*.dng", "-o", "{name}.npy", PLAIN)
    for seed, picture in exact.items():
        assert_close(np.load(f"{seed}.npy"), picture)
