"""The pictures that libOpenImageDenoise gives, against NumPy and ONNX Runtime and against OIDN."""

import numpy as np
import oidn
import pytest
from harness import data_files, need_weights, noise, read_pfm
from oidn import api, assert_close, configure, denoise, error, expected, small_weights

pytestmark = pytest.mark.unsanitized

SHAPE = (21, 37, 3)
# The images reach past every mode's range.
COLOR, ALBEDO, NORMAL = (2.4 * noise(SHAPE, seed=seed) - 1.1 for seed in range(3))


def own_weights(channels):
    return small_weights(channels), np.fromfile("weights.tza", "u1")


@pytest.mark.parametrize(
    "kind, main, flags, mode",
    [
        ("RT", "color", {"hdr": 1}, "hdr"),
        ("RT", "color", {}, "ldr"),
        ("RT", "color", {"srgb": 1}, "encoded"),
        ("RT", "albedo", {}, "ldr"),
        ("RT", "albedo", {"srgb": 1}, "encoded"),
        ("RT", "normal", {}, "signed"),
        ("RTLightmap", "color", {"srgb": 1, "albedo": ALBEDO}, "log"),
        ("RTLightmap", "color", {"directional": 1}, "signed"),
    ],
)
def test_each_mode_with_each_scale(device, kind, main, flags, mode):
    tensors, weights = own_weights(3)
    image = COLOR.copy()
    image[3, 4] = np.nan, -np.inf, 0.5
    for scale in [None, 0.25, 3.0]:
        values = {main: image, "inputScale": scale or np.nan, "weights": weights} | flags
        assert_close(denoise(device, kind, **values), expected(tensors, mode, image, scale=scale))


@pytest.mark.parametrize("scale", [0.0, -2.0])
def test_a_scale_that_is_not_positive(device, scale):
    tensors, weights = own_weights(3)
    result = denoise(device, color=COLOR, hdr=1, inputScale=scale, weights=weights)
    assert_close(result, expected(tensors, "hdr", COLOR, scale=scale))


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "formats",
    ["f4*3 f4*3 f4*3 f4", "f2*3 f4*1 f2*2 f4", "f4*1 f2*3 f4*3 f2", "f2*2 f2*2 f2*1 f2"],
)
def test_types_and_channels_mix_freely(device, formats):
    tensors, weights = own_weights(9)
    *inputs, output_type = formats.split()
    color, albedo, normal = (
        image[..., : int(format[-1])].astype(format[:2])
        for image, format in zip([COLOR, ALBEDO, NORMAL], inputs, strict=True)
    )
    images = {"albedo": albedo, "normal": normal, "output": np.zeros(color.shape, output_type)}
    result = denoise(device, color=color, **images, hdr=1, weights=weights)
    assert_close(result, expected(tensors, "hdr", color, albedo, normal))


def test_one_pixel(device):
    tensors, weights = own_weights(3)
    pixel = np.full((1, 1, 3), 0.5, "f4")
    assert_close(denoise(device, color=pixel, weights=weights), expected(tensors, "ldr", pixel))


def test_strides_need_no_alignment_and_gaps_are_left_alone(device, weights):
    memory = noise(21 * 700, "u1")
    view = np.ndarray(SHAPE, "f4", memory, 3, (700, 17, 4))
    view[:] = COLOR
    right = memory.copy()
    np.ndarray(SHAPE, "f4", right, 3, view.strides)[:] = denoise(
        device, color=COLOR, weights=weights
    )
    denoise(device, color=view, output=view, weights=weights)
    np.testing.assert_array_equal(memory, right)


def test_tiles_with_an_overlapping_output(device, weights):
    memory = noise((401, 420, 3))
    values = {"color": memory[:-1], "hdr": 1, "weights": weights}
    tiled = denoise(device, **values, maxMemoryMB=0)
    assert_close(tiled, denoise(device, **values))
    denoise(device, **values, maxMemoryMB=0, output=memory[1:])
    np.testing.assert_array_equal(memory[1:], tiled)


def test_pixels_are_read_at_execution_and_weights_at_commit(device, weights):
    color, output = np.zeros(SHAPE, "f4"), np.zeros(SHAPE, "f4")
    filter = api.NewFilter(device, "RT")
    configure(filter, color=color, output=output, weights=weights)
    api.CommitFilter(filter)
    before = small_weights(3)
    after = small_weights(3, gain=0.2)
    color[:], weights[:] = COLOR, np.fromfile("weights.tza", "u1")
    for tensors in [before, after]:
        api.ExecuteFilter(filter)
        assert_close(output, expected(tensors, "ldr", COLOR))
        api.UpdateFilterData(filter, "weights")
        api.CommitFilter(filter)
    api.ReleaseFilter(filter)


@pytest.mark.parametrize("execute", ["ExecuteFilter", "ExecuteFilterAsync"])
def test_progress_and_cancelling(device, weights, execute):
    output = np.zeros(SHAPE, "f4")
    filter = api.NewFilter(device, "RT")
    configure(filter, color=COLOR, output=output, weights=weights)
    api.CommitFilter(filter)
    for limit, code in [(0, oidn.CANCELLED), (0.3, oidn.CANCELLED), (2, 0)]:
        seen = []
        callback = oidn.ProgressCallback(lambda _, n, s=seen, most=limit: s.append(n) or n < most)
        api.SetFilterProgressMonitorFunction(filter, callback, None)
        getattr(api, execute)(filter)
        api.SyncDevice(device)
        assert error(device) == code
        assert seen == sorted(seen) and seen[0] >= 0 and all(n < limit for n in seen[:-1])
    assert seen[-1] == 1 and len(set(seen)) > 3
    np.testing.assert_array_equal(output, denoise(device, color=COLOR, weights=weights))
    api.ReleaseFilter(filter)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "model, images, flags",
    [
        ("rt_hdr", "color", {"hdr": 1}),
        ("rt_ldr_alb_small", "color albedo", {"cleanAux": 1, "quality": oidn.FAST}),
        ("rt_ldr_alb_nrm", "color albedo normal", {"srgb": 1}),
        ("rt_ldr_calb_cnrm", "color albedo normal", {"cleanAux": 1}),
        ("rt_hdr_calb_cnrm_large", "color albedo normal", {"hdr": 1, "cleanAux": 1}),
        ("rt_hdr_calb_cnrm", "color albedo normal", {"hdr": 1, "cleanAux": 1, "quality": 5}),
        ("rt_alb_large", "albedo", {"srgb": 1}),
        ("rt_alb", "albedo", {"srgb": 1, "quality": oidn.FAST}),
        ("rt_nrm_large", "normal", {}),
        ("rtlightmap_hdr", "color", {}),
        ("rtlightmap_dir", "color", {"directional": 1, "quality": oidn.FAST}),
    ],
)
def test_the_installed_weights_that_a_filter_uses(device, model, images, flags):
    need_weights(model)
    weights = np.fromfile(oidn.installed_folder() / f"{model}.tza", "u1")
    kind = "RTLightmap" if "lightmap" in model else "RT"
    values = dict.fromkeys(images.split(), COLOR) | flags
    given = denoise(device, kind, **values, weights=weights)
    np.testing.assert_array_equal(denoise(device, kind, **values), given)
    filter = api.NewFilter(device, kind)
    configure(filter, **values, output=given)
    api.CommitFilter(filter)
    assert api.GetFilterInt(filter, "tileOverlap") == (112 if "large" in model else 96)
    api.ReleaseFilter(filter)


@pytest.mark.sample(0)
@pytest.mark.parametrize("golden", data_files("renders/*/oidn_hdr_prefiltered_high.pfm"))
def test_prefiltering_in_place_as_cycles_does(device, golden):
    need_weights("rt_hdr_calb_cnrm_large rt_alb_large rt_nrm_large")
    names = ["color", "albedo", "normal"]
    frame = np.dstack([read_pfm(golden.with_name(f"{name}.pfm")) for name in names]).copy()
    images = dict(zip(names, np.split(frame, 3, axis=2), strict=True))
    for name in names[1:]:
        denoise(device, **{name: images[name]}, output=images[name])
    result = denoise(device, **images, output=images["color"], hdr=1, cleanAux=1)
    assert oidn.psnr(result, read_pfm(golden)) > oidn.LEAST_PSNR
