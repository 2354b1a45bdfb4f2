"""The `denoise` filter with Open Image Denoise's weights, compared with that library's outputs."""

import numpy as np
import pytest
from harness import VARIANTS, apply, data_files, need_weights, read_exr, read_pfm, run

pytestmark = pytest.mark.unsanitized

GUIDES = "albedo=@a normal=@n"
# For each of OIDN's stored outputs, the arguments that reproduce it and the models that it needs.
GOLDENS = {
    "hdr_alb_nrm_balanced": (f"{GUIDES} quality=balanced", "rt_hdr_alb_nrm"),
    "hdr_alb_nrm_fast": (f"{GUIDES} quality=fast", "rt_hdr_alb_nrm_small"),
    "hdr_cleanaux_high": (f"{GUIDES} clean_aux=true", "rt_hdr_calb_cnrm_large"),
    "hdr_color_only": ("", "rt_hdr"),
    "hdr_prefiltered_high": (
        f"{GUIDES} prefilter=true",
        "rt_hdr_calb_cnrm_large rt_alb_large rt_nrm_large",
    ),
    "ldr_alb_nrm": (f"{GUIDES} mode=ldr", "rt_ldr_alb_nrm"),
}

# What OIDN 2.5.1 makes of spot_image: R at (0, 0), G at (18, 10), B at (36, 20), and the mean.
SPOTS = {
    "rt_alb": (0.08952, 0.50476, 0.72651, 0.49337),
    "rt_alb_large": (0.15098, 0.49684, 0.70912, 0.48914),
    "rt_hdr": (0.19513, 0.98776, 2.81021, 1.07329),
    "rt_hdr_alb": (0.15298, 1.08477, 2.86350, 1.07841),
    "rt_hdr_alb_nrm": (0.13773, 1.07432, 2.85040, 1.07378),
    "rt_hdr_alb_nrm_small": (0.04535, 1.13294, 2.10386, 1.05762),
    "rt_hdr_alb_small": (0.06409, 1.09180, 2.51484, 1.08341),
    "rt_hdr_calb_cnrm": (0.03112, 0.86417, 2.82430, 1.04776),
    "rt_hdr_calb_cnrm_large": (0.10115, 0.97629, 3.54978, 1.05565),
    "rt_hdr_calb_cnrm_small": (0.03743, 0.89293, 2.93927, 1.05051),
    "rt_hdr_small": (0.13210, 1.01385, 2.27646, 1.07725),
    "rt_ldr": (0.15651, 0.52330, 0.93828, 0.51240),
    "rt_ldr_alb": (0.14951, 0.53206, 0.81507, 0.50766),
    "rt_ldr_alb_nrm": (0.06630, 0.52840, 0.70923, 0.50439),
    "rt_ldr_alb_nrm_small": (0.11095, 0.51904, 0.92275, 0.50438),
    "rt_ldr_alb_small": (0.03004, 0.54093, 0.79398, 0.50433),
    "rt_ldr_calb_cnrm": (0.06488, 0.49053, 0.90636, 0.49163),
    "rt_ldr_calb_cnrm_small": (0.03493, 0.48612, 0.91339, 0.48933),
    "rt_ldr_small": (0.10484, 0.50723, 0.84790, 0.50292),
    "rt_nrm": (-0.65599, -0.02351, 0.50539, -0.01703),
    "rt_nrm_large": (-0.58135, -0.00657, 0.60113, -0.01622),
    "rtlightmap_dir": (-0.61695, -0.02932, 0.47960, -0.02338),
    "rtlightmap_hdr": (0.21048, 1.06150, 2.90176, 1.06321),
}


def psnr(actual, expected, is_hdr=True):
    a, b = (x / (1 + x) if is_hdr else x for x in [actual.astype(float), expected.astype(float)])
    return -10 * np.log10(np.mean((a - b) ** 2))


def denoise_scene(scene, args, *words):
    inputs = [f"{scene}/color.pfm", f"a={scene}/albedo.pfm", f"n={scene}/normal.pfm"]
    run(*(f"--input={name}" for name in inputs), "-o", "out.pfm", *words, f"denoise {args}")
    return read_pfm("out.pfm")


@pytest.mark.sample(1, per="precision")
@pytest.mark.parametrize("golden", data_files("renders/*/oidn_*.pfm"))
@pytest.mark.parametrize("precision, least", [("f32", 100), ("auto", 65)])
def test_goldens(golden, precision, least):
    args, models = GOLDENS[golden.stem.removeprefix("oidn_")]
    need_weights(models)
    result = denoise_scene(golden.parent, f"{args} precision={precision}")
    assert psnr(result, read_pfm(golden), "hdr" in golden.name) >= least


@pytest.mark.parametrize("golden", data_files("renders/room/oidn_hdr_cleanaux_high.pfm"))
def test_the_large_network_in_tiles(golden):
    need_weights("rt_hdr_calb_cnrm_large")
    result = denoise_scene(golden.parent, f"{GUIDES} clean_aux=true precision=f32", "--tile", 100)
    assert psnr(result, read_pfm(golden)) >= 100


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("passes", data_files("renders/room/passes.exr"))
def test_blenders_file(passes, variant):
    need_weights("rt_hdr_alb_nrm")
    run("-i", passes, "-o", "out.exr", "--tuning", f"variant={variant}", "--tile", 160, "denoise")
    ((_, channels),) = read_exr("out.exr")
    result = np.dstack([channels[f"ViewLayer.Combined.{letter}"] for letter in "RGB"])
    assert psnr(result, read_pfm(passes.with_name("oidn_hdr_alb_nrm_balanced.pfm"))) >= 100


def spot_image(first):
    """Returns a fixed pattern with three channels, for which SPOTS has OIDN's results."""
    y, x, k = np.ogrid[:21, :37, first : first + 3]
    return (((7 * x + 13 * y + 5 * k + x * y * (k + 1)) % 32 + x + y + 4 * (k % 3)) / 96).astype(
        "f4"
    )


@pytest.mark.sample(3)
@pytest.mark.parametrize("model", SPOTS)
def test_spot_values(model):
    need_weights(model)
    family, kind, *rest = model.split("_")
    modes = {"alb": "albedo", "nrm": "normal", "dir": "directional"}
    mode = "lightmap" if (family, kind) == ("rtlightmap", "hdr") else modes.get(kind, kind)
    quality = "fast" if "small" in rest else "high" if "large" in rest else "balanced"
    guides = GUIDES.split()[: len(set(rest) - {"small", "large"})]
    u = spot_image(0)
    image = 4 * u**2 if kind == "hdr" else 2 * u - 1 if kind in ("nrm", "dir") else u
    pipeline = f"denoise mode={mode} quality={quality} clean_aux={'calb' in rest} precision=f32"
    out = apply(image, " ".join([pipeline, *guides]), a=spot_image(3), n=2 * spot_image(6) - 1)
    found = out[0, 0, 0], out[10, 18, 1], out[20, 36, 2], out.mean()
    np.testing.assert_allclose(found, SPOTS[model], rtol=0, atol=1e-4)


def test_one_infinity_and_one_nan_leave_no_bright_patch():
    need_weights("rt_hdr")
    flat = np.full((64, 64, 3), 0.5, "f4")
    clean = apply(flat, "denoise")
    flat[20, 20], flat[40, 45] = np.inf, np.nan
    np.testing.assert_array_equal(apply(flat, "denoise"), clean)
    np.testing.assert_allclose(clean, 0.5, atol=0.05)
