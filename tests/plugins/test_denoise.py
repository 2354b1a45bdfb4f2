"""The `denoise` filter with generated weights. test_oidn.py uses the real weights."""

from pathlib import Path

import networks
import numpy as np
import png
import pytest
from harness import apply, assert_rounded, noise, read_exr, read_png, refusal, run, write_exr

COLOR = (noise((35, 41, 3)) ** 6 * 30).astype("f4")
ALBEDO, NORMAL = noise(COLOR.shape, seed=1) * 1.2, noise(COLOR.shape, seed=2) * 2.4 - 1.2
RANDOM = "denoise weights=random precision=f32"


def perceptual(y):
    """Applies Open Image Denoise's transfer curve for HDR images."""
    dim = np.where(y <= 1.5794576e-6, 1412.83765 * y, 1.64593172 * y**0.431384981 - 0.00294139609)
    bright = 0.192653254 * np.log(y + 0.00626026094) + 0.998620152
    return np.where(y <= 0.0322087631, dim, bright) / 3.13511904


def srgb(y):
    return np.where(y <= 0.0031308, 12.92 * y, 1.055 * y ** (1 / 2.4) - 0.055)


def exposure(color):
    """Computes Open Image Denoise's automatic exposure, from bins of about 16 by 16 pixels."""
    luminance = color.clip(0) @ [0.212671, 0.715160, 0.072169]
    rows, columns = (np.arange(-(-n // 16) + 1) * n // -(-n // 16) for n in luminance.shape)
    sums = np.add.reduceat(np.add.reduceat(luminance, rows[:-1], 0), columns[:-1], 1)
    bins = sums / np.outer(np.diff(rows), np.diff(columns))
    return 0.18 / 2 ** np.log2(bins[bins > 1e-8]).mean()


@pytest.mark.parametrize(
    "args, encode, guides",
    [
        ("", lambda c: perceptual(c.clip(0) * exposure(COLOR)), 2),
        ("scale=3", lambda c: perceptual(c.clip(0) * 3), 1),
        ("mode=ldr", lambda c: srgb(c.clip(0, 1)), 2),
        ("mode=srgb scale=0.5", lambda c: (c / 2).clip(0, 1), 0),
        ("mode=albedo", lambda c: srgb(c.clip(0, 1)), 0),
        ("mode=normal", lambda c: c.clip(-1, 1) / 2 + 0.5, 0),
        ("mode=lightmap", lambda c: np.log1p(c.clip(0) * exposure(COLOR)) / np.log(65505), 0),
        ("mode=directional", lambda c: c.clip(-1, 1) / 2 + 0.5, 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_mode_is_the_network_between_a_curve_and_its_inverse(args, encode, guides):
    tensors = networks.write_tza("w.tza", networks.random_network("base", 3 + 3 * guides))
    inputs = [encode(COLOR), ALBEDO.clip(0, 1), NORMAL.clip(-1, 1) / 2 + 0.5][: 1 + guides]
    expected = networks.unet(np.dstack(inputs), tensors).clip(0, encode(np.float64(1e30)))
    ports = " ".join(["albedo=@a", "normal=@n"][:guides])
    result = apply(COLOR, f"denoise weights=w.tza precision=f32 {args} {ports}", a=ALBEDO, n=NORMAL)
    assert expected.std() > 0.01
    np.testing.assert_allclose(encode(result.astype(float)), expected, rtol=0, atol=5e-5)


@pytest.mark.parametrize("shape", [(1, 1), (17, 33), (100, 250)], ids=str)
def test_the_exposure_ignores_black_bins_and_negative_samples(shape):
    image = noise((*shape, 3)) * 5 - np.float32([0, 1, 0])
    image[20:, :100] = 0
    for tiling in [[], ["--tile", 3]]:
        scale = apply(image, "denoise_bins ! denoise_exposure", *tiling)[0, 0, 0]
        assert scale == pytest.approx(exposure(image), 1e-5)
    assert apply(0 * image, "denoise_bins ! denoise_exposure")[0, 0, 0] == 1


@pytest.mark.parametrize("tiling", [["--tile", "40"], ["--memory", "32M"]], ids=str)
def test_a_half_dark_frame_has_no_seams(tiling):
    image = noise((150, 1000, 3)) * np.repeat(np.float32([0.01, 50]), 500)[:, None]
    image[47, 127] = np.nan
    whole, tiled = (
        apply(image, RANDOM, *words) * exposure(np.nan_to_num(image)) for words in [[], tiling]
    )
    np.testing.assert_allclose(perceptual(tiled), perceptual(whole), rtol=0, atol=2e-5)
    assert "1 tile of 1000x150" not in run("-i", "in.npy", "--explain", *tiling, RANDOM).stdout


def test_a_4k_frame_is_planned_within_512_megabytes():
    header = np.lib.format.open_memmap("in.npy", "w+", "f4", (2160, 3840, 3))
    del header
    networks.write_tza("w.tza", networks.random_network("large", 9))
    pipeline = "denoise weights=w.tza albedo=@in normal=@in"
    plan = run("-i", "in.npy", "--explain", "--memory", "512M", pipeline).stdout
    assert int(plan.split()[-2]) <= 512 << 20


def test_nan_and_infinity_are_repaired_and_counted():
    flat = np.full((20, 30, 3), 0.5, "f4")
    color, albedo = flat.copy(), flat.copy()
    color[0, 0, 1], color[9, 9, 0], color[9, 10, 0], albedo[19, 29] = (
        np.nan,
        np.inf,
        -np.inf,
        np.nan,
    )
    clean = apply(flat, f"{RANDOM} albedo=@a", a=flat)
    np.testing.assert_array_equal(apply(color, f"{RANDOM} albedo=@a", a=albedo), clean)
    done = run("-i", "in.npy", "-i", "a=a.npy", "--repeat", 2, f"{RANDOM} albedo=@a")
    assert done.stderr.count("denoise: repaired 6 NaN or infinite samples") == 1
    for value in [np.nan, np.finfo("f4").max]:
        assert np.isfinite(apply(np.full_like(flat, value), RANDOM)).all()


def spoiled(image):
    """Returns a copy with a NaN and both infinities, each in a bin of its own."""
    image = image.copy()
    image[3, 3, 0], image[20, 20, 1], image[30, 35] = np.nan, -np.inf, np.inf
    return image


@pytest.mark.parametrize("args, least", [("scale=2", 0), ("mode=directional", -1)])
def test_without_repair_nan_is_zero_and_infinities_are_clamped(args, least):
    color, albedo, normal = map(spoiled, [COLOR, ALBEDO, NORMAL])
    pipeline = f"{RANDOM} {args} {'' if least else 'albedo=@a normal=@n'}"
    result = apply(color, f"{pipeline} repair=false", a=albedo, n=normal)
    color, albedo, normal = map(np.nan_to_num, [color, albedo, normal])
    assert np.isfinite(result).all()
    np.testing.assert_array_equal(result, apply(color, pipeline, a=albedo, n=normal))


def test_without_repair_infinity_spoils_the_exposure_as_in_oidn():
    color = spoiled(COLOR)
    scale = apply(color, "denoise_bins repair=false ! denoise_exposure")[0, 0, 0]
    assert scale == pytest.approx(exposure(np.nan_to_num(color)), 1e-4)
    color[30, 36] = np.inf
    assert not apply(color, f"{RANDOM} repair=false").any()


@pytest.mark.parametrize(
    "dtype, args, surveys",
    [("f4", "repair=false scale=1", 0), ("u1", "", 0), ("f4", "repair=false", 1)],
)
def test_the_image_is_surveyed_only_for_an_exposure_or_repairs(dtype, args, surveys):
    np.save("in.npy", noise((9, 9, 3), dtype))
    plan = run("-i", "in.npy", "--explain", f"{RANDOM} {args}").stdout
    assert plan.count("denoise_bins") == surveys


@pytest.mark.long
def test_one_or_two_channels_stand_for_three():
    grey, pair = COLOR[..., :1], COLOR[..., :2]
    assert_rounded(apply(grey, RANDOM), apply(grey.repeat(3, 2), RANDOM).mean(2, keepdims=True))
    assert_rounded(apply(pair, RANDOM), apply(pair[..., [0, 1, 1]], RANDOM)[..., :2])


def test_integers_are_srgb_over_their_range_and_alpha_is_untouched():
    image = noise((20, 30, 4), "u2")
    exact = apply((image[..., :3] / 65535).astype("f4"), f"{RANDOM} mode=srgb") * 65535
    result = apply(image, RANDOM)
    np.testing.assert_allclose(result[..., :3], exact, rtol=0, atol=1)
    np.testing.assert_array_equal(result[..., 3], image[..., 3])


@pytest.mark.long
def test_the_second_channel_of_a_png_is_alpha():
    image = noise((9, 9, 2), "u1")
    png.from_array(image.reshape(9, -1), "LA").save("in.png")
    run("-i", "in.png", "-o", "out.png", RANDOM)
    np.testing.assert_array_equal(
        read_png("out.png"), np.dstack([apply(image[..., 0], RANDOM), image[..., 1]])
    )


def layer(name, image, letters="RGB"):
    """Returns an image's channels under their names in the EXR layer `name`."""
    return {f"{name}.{letter}".lstrip("."): image[..., i] for i, letter in enumerate(letters)}


OTHER_CHANNELS = {
    "Depth.Z": np.where(COLOR[..., 0] > 9, np.inf, COLOR[..., 0]).astype("f2"),
    "Crypto.r": noise(COLOR.shape[:2], "u4").view("f4"),
    "Object.id": noise(COLOR.shape[:2], "u4"),
}


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "color, albedo, normal, args",
    [
        ("View.Combined", "View.Denoising Albedo", "View.Denoising Normal", ""),
        ("", "albedo", "N", ""),
        ("beauty", "denoise_albedo", "Normal", ""),
        ("b.mine", "b.Diffuse Colour", "b.ns2", "color=mine albedo='diffuse colour' normal=b.ns2"),
    ],
)
def test_layers_give_what_separate_files_give_and_other_channels_stay(color, albedo, normal, args):
    channels = layer(color, np.dstack([COLOR, ALBEDO]), "RGBA") | OTHER_CHANNELS
    channels |= layer(albedo, ALBEDO) | layer(normal, NORMAL, "XYZ") | layer("Another", NORMAL)
    write_exr("in.exr", {"only": channels})
    told = run("-i", "in.exr", "-o", "out.exr", f"{RANDOM} {args}").stderr
    assert f"albedo='{albedo}', normal='{normal}'" in told
    separate = apply(COLOR, f"{RANDOM} albedo=@a normal=@n", a=ALBEDO, n=NORMAL)
    ((_, result),) = read_exr("out.exr")
    expected = channels | layer(color, separate)
    assert {n: c.tobytes() for n, c in result.items()} == {
        n: c.tobytes() for n, c in expected.items()
    }

    run("-i", "in.exr", "-o", "shown.png", f"{RANDOM} {args} ! tonemap")
    alpha = ALBEDO[..., :1]
    shown = apply(np.dstack([separate / alpha.clip(max=1), alpha]), "tonemap")
    np.testing.assert_array_equal(read_png("shown.png"), shown)


def test_parts_are_layers():
    parts = {"albedo": layer("", ALBEDO), "color": layer("", COLOR), "N": layer("", NORMAL, "XYZ")}
    write_exr("in.exr", parts)
    run("-i", "in.exr", "-o", "out.exr", RANDOM)
    separate = apply(COLOR, f"{RANDOM} albedo=@a normal=@n", a=ALBEDO, n=NORMAL)
    np.testing.assert_equal(
        [part for _, part in read_exr("out.exr")],
        list((parts | {"color": layer("", separate)}).values()),
    )


def test_guides_come_from_the_colours_own_view_layer_or_not_at_all():
    channels = layer("A.Combined", COLOR) | layer("B.Combined", COLOR) | layer("B.albedo", ALBEDO)
    write_exr("in.exr", {"only": channels})
    for args, told in [
        ("", "color='A.Combined', albedo=none"),
        ("color=B.Combined", "albedo='B.albedo'"),
        ("color=B.Combined albedo=none", "albedo=none"),
    ]:
        assert told in run("-i", "in.exr", "--explain", f"{RANDOM} {args}").stderr
    message = run("-i", "in.exr", "--explain", f"{RANDOM} albedo=Diffuse", status=1).stderr
    assert "no layer 'Diffuse'" in message and "'B.albedo'" in message


def choices(layers, args="", letters="RGB", in_parts=False):
    """Returns what `denoise` says about a file with these layers, which are split by commas."""
    named = {name: layer(name, COLOR, letters) for name in layers.split(",")}
    merged = {name: plane for part in named.values() for name, plane in part.items()}
    write_exr("in.exr", named if in_parts else {"only": merged})
    return run("-i", "in.exr", "--explain", f"{RANDOM} {args}").stderr


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize(
    "wanted, others",
    [
        ("V.Combined,V.DiffCol,V.Normal", "V.DiffDir,V.AO"),
        ("V.Combined,V.Diffuse Color,V.Normal", "V.Diffuse Direct,W.Combined,W.Denoising Albedo"),
        ("V.Combined,V.Denoising Albedo,V.Denoising Normal", "Composite.Combined,V.DiffCol"),
        ("V.Combined.left,V.Denoising Albedo.left,V.Normal.left", "V.Denoising Albedo.right"),
        ("rgba,VRayDiffuseFilter,VRayBumpNormals", "VRayNormals,VRayLighting,diffuse"),
        ("RGB color,VRayDiffuseFilter,VRayNormals", "Background"),
        ("Beauty,DiffuseFilter,BumpNormals", "DiffuseLighting,N"),
        ("Beauty,Diffuse filter,Shading normal", "Diffuse,Geometric normal"),
        ("Beauty,Diffuse filter (beauty),Normal (shading)", "Diffuse,Normal (tangent)"),
        ("Beauty,Diffuse filter (info),Normal (smooth)", "Normal (geometric)"),
        ("V.Combined,V.OctDiffFilter,V.OctSmoothNormal", "V.OctDiff,V.OctGeoNormal"),
        ("Beauty,rsAov_DiffuseFilter,rsAov_BumpNormals", "rsAov_DiffuseLighting"),
        ("Beauty,DifF,ShN", "Dif,DifD,GeN"),
        ("C,albedo,hitN", "combineddiffuse"),
        ("Ci,albedo,Nn", "albedo_var,diffuse"),
        ("image,albedo,sh_normal", "geo_normal"),
    ],
)
def test_each_renderers_guides_are_found(wanted, others, in_parts):
    told = choices(f"{wanted},{others}", letters="rgb" if in_parts else "RGB", in_parts=in_parts)
    assert told.endswith("color='{}', albedo='{}', normal='{}'\n".format(*wanted.split(",")))
    assert "warning" not in told


def test_a_light_pass_is_never_silently_the_albedo():
    assert "albedo=none" in choices("rgba,diff,DiffuseLighting,N")
    told = choices("rgba,diffuse,diffuse_direct,bumpnormals")
    assert "albedo=none" in told and "warning" not in told
    told = choices("rgba,diffuse,specular,N")
    assert "warning" in told and "give albedo='diffuse'" in told and "normal=none" in told
    told = choices("rgba,diffuse,bumpnormals")
    assert "warning" in told and "albedo='diffuse', normal='bumpnormals'" in told
    assert "warning" not in choices("rgba,diffuse,bumpnormals", "albedo=diffuse")


@pytest.fixture
def no_weights():
    return {name: Path.cwd() for name in ["CLFILTER_WEIGHTS", "XDG_DATA_HOME", "XDG_DATA_DIRS"]}


GUIDES = "albedo=@in normal=@in"


@pytest.mark.parametrize(
    "args, model",
    [
        ("", "rt_hdr"),
        ("quality=fast albedo=@in clean_aux=true", "rt_hdr_alb_small"),
        (f"mode=srgb {GUIDES}", "rt_ldr_alb_nrm"),
        (f"{GUIDES} clean_aux=true", "rt_hdr_calb_cnrm_large"),
        (f"{GUIDES} prefilter=true quality=balanced", "rt_hdr_calb_cnrm"),
        (f"{GUIDES} clean_aux=true mode=ldr", "rt_ldr_calb_cnrm"),
        ("mode=albedo quality=fast", "rt_alb"),
        ("mode=normal", "rt_nrm_large"),
        ("mode=directional quality=fast", "rtlightmap_dir"),
    ],
)
def test_missing_weights_are_named_with_the_command_that_gets_them(args, model, no_weights):
    message = refusal(COLOR, f"denoise {args}", env=no_weights)
    assert f" {model}.tza " in message and "clfilter-weights install" in message


def test_prefiltering_is_three_runs(no_weights):
    folder = Path("clfilter/weights")
    folder.mkdir(parents=True)
    for model, channels in [("rt_alb", 3), ("rt_nrm", 3), ("rt_hdr_calb_cnrm", 9)]:
        networks.write_tza(folder / f"{model}.tza", networks.random_network("base", channels))
    denoise, sides = "denoise quality=balanced", {"a": ALBEDO, "n": NORMAL, "env": no_weights}
    apart = f"""@a ! {denoise} mode=albedo ! @ca ; @n ! {denoise} mode=normal ! @cn ;
        {denoise} albedo=@ca normal=@cn clean_aux=true"""
    at_once = apply(COLOR, f"{denoise} albedo=@a normal=@n prefilter=true", **sides)
    np.testing.assert_array_equal(at_once, apply(COLOR, apart, **sides))


@pytest.mark.parametrize(
    "pipeline, status, cause",
    [
        ("denoise normal=@in", 2, "needs an albedo"),
        ("denoise mode=lightmap albedo=@in", 2, "neither albedo nor normal"),
        ("denoise prefilter=true", 2, "there are none"),
        ("denoise scale=0", 2, "scale"),
        ("crop x=1 ! denoise albedo=@in", 1, "41x35, but the image is 40x35"),
        ("denoise albedo=Diffuse", 1, "no named layers"),
        ("denoise weights=nowhere.tza", 1, "nowhere.tza"),
    ],
)
def test_wrong_uses(pipeline, status, cause):
    assert cause in refusal(COLOR, pipeline, status=status)
