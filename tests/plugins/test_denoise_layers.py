"""`denoise` on many layers at once, and its options for a studio's frames."""

import re
from pathlib import Path

import clfilter
import dask.array as da
import networks
import numpy as np
import pytest
from harness import apply, disguise, noise, read_exr, read_png, run, write_exr
from numpy.testing import assert_allclose, assert_array_equal

SHAPE = (35, 41, 3)
RANDOM = "denoise weights=random precision=f32"
BLENDER = "color='Combined,Diff*,Gloss*'"
LIGHTS = ["DiffDir", "DiffInd", "GlossDir"]


def layer(name, image, letters="RGB"):
    return {f"{name}.{letter}".lstrip("."): image[..., i] for i, letter in enumerate(letters)}


def rgb(channels, name):
    return np.dstack([channels[f"{name}.{letter}".lstrip(".")] for letter in "RGB"])


def view_layer(name, seed, shape=SHAPE):
    """Returns the channels of one of Blender's view layers, whose passes add up to its beauty."""
    names = [*LIGHTS, "Emit", "DiffCol", "GlossCol", "Denoising Albedo"]
    passes = {key: noise(shape, seed=seed + i) for i, key in enumerate(names)}
    passes["Emit"] *= 0.01
    passes["DiffCol"][:5] = 0
    channels = layer(f"{name}.Combined", np.dstack([composite(passes.get), passes["Emit"]]), "RGBA")
    for key, image in passes.items():
        channels |= layer(f"{name}.{key}", image)
    channels |= layer(f"{name}.Denoising Normal", noise(shape, seed=seed + 9) * 2 - 1, "XYZ")
    return channels | layer(f"{name}.CryptoObject00", noise(shape, "u4", seed).view("f4"), "rgb")


def composite(get):
    diffuse = (get("DiffDir") + get("DiffInd")) * get("DiffCol")
    return diffuse + get("GlossDir") * get("GlossCol") + get("Emit")


def denoised(channels, pipeline, *words, env=None):
    """Returns the channels that a pipeline makes of an EXR's, and what it says."""
    write_exr("in.exr", {"only": channels})
    told = run("-i", "in.exr", "-o", "out.exr", *words, pipeline, env=env).stderr
    return read_exr("out.exr")[0][1], told


def bits(channels):
    return {name: plane.tobytes() for name, plane in channels.items()}


def explain(names, args, *words, status=0, env=None):
    """Plans a stage for a file with these RGB layers, which are split by semicolons."""
    layers = [layer(name, noise((4, 4, 3))) for name in names.split(";")]
    write_exr("in.exr", {"only": {name: plane for one in layers for name, plane in one.items()}})
    return run("-i", "in.exr", "--explain", *words, f"{RANDOM} {args}", status=status, env=env)


@pytest.fixture
def installed():
    """Installs random models in the test's folder, and returns the environment that finds them."""
    models = {"rt_alb": 3, "rt_nrm": 3, "rt_hdr_calb_cnrm": 9}
    for model, channels in models.items():
        networks.write_tza(f"{model}.tza", networks.random_network("base", channels))
    return {"CLFILTER_WEIGHTS": Path.cwd()}


@pytest.mark.parametrize("words", [[], ["--tile", 32], ["--repeat", 1]], ids=str)
def test_each_layer_is_as_in_a_stage_of_its_own(words):
    channels = view_layer("A", 0) | view_layer("B", 20)
    channels["B.DiffDir.G"][3, 4] = channels["A.Denoising Albedo.R"][5, 6] = np.nan
    result, told = denoised(channels, f"{RANDOM} color='Combined,DiffD*'", *words)
    expected = dict(channels)
    for name in ["A.Combined", "A.DiffDir", "B.Combined", "B.DiffDir"]:
        normal = np.dstack([channels[f"{name[0]}.Denoising Normal.{axis}"] for axis in "XYZ"])
        guides = {"a": rgb(channels, f"{name[0]}.Denoising Albedo"), "n": normal}
        tiling = words if "--tile" in words else []
        alone = apply(rgb(channels, name), f"{RANDOM} albedo=@a normal=@n", *tiling, **guides)
        expected |= layer(name, alone)
    assert bits(result) == bits(expected)
    assert "color='B.Combined' and 'B.DiffDir', albedo='B.Denoising Albedo'" in told
    assert "repaired 2 NaN" in told


def test_guides_are_prefiltered_once(installed):
    stage = "denoise quality=balanced prefilter=true"
    channels = view_layer("A", 0) | view_layer("B", 20)
    result, _ = denoised(channels, f"{stage} color='A.Diff*,B.Combined'", env=installed)
    for name in ["A.DiffInd", "B.Combined"]:
        alone, _ = denoised(channels, f"{stage} color={name}", env=installed)
        assert_array_equal(rgb(result, name), rgb(alone, name))
    for words in [[], ["--tile", 16]]:
        pipeline = f"{stage} color='A.Combined,A.Diff*'"
        plan = run("-i", "in.exr", "--explain", *words, pipeline, env=installed).stdout
        assert plan.count("encode_inputs") == 5


def test_more_layers_take_no_more_weights_or_tensors():
    names = ";".join(f"light{i}" for i in range(40))
    few, many = (explain(names, f"color='{color}'").stdout for color in ["light1,light2", "*"])
    assert many.count("encode_inputs") == 40
    assert int(many.split()[-2]) - int(few.split()[-2]) < 40 * 1024


@pytest.mark.parametrize(
    "names, color, chosen",
    [
        ("V.Combined;V.DiffDir;V.DiffCol;V.Normal", "*", "='V.Combined' and 'V.DiffDir',"),
        (";diffuse_direct;diffuse_albedo;N;P", "RGBA, diff*", " from the plain channels and 'diff"),
        ("Diffusion.Combined;Diffusion.DiffDir", "diff*", "='Diffusion.DiffDir',"),
        ("V.Combined;V.DiffCol", "Combined,DiffCol", "='V.Combined',"),
        ("Composite.Combined;V.Combined;V.Env", "Combined,Env", "='V.Combined' and 'V.Env',"),
        ("V.Dir.left;V.Dir.right;V.DiffCol.left", "Di*", "='V.Dir.left',"),
        ("a;b;a,b", "a,b", "='a,b',"),
        ("Far, dark.Dir;Far, dark.Ind;Far.Env", "Far, dark.*,Env", "='Far, dark.Dir' and 'Far, d"),
        ("A.Combined;B.Combined", "*.Combined", "='A.Combined' and 'B.Combined',"),
        ("a*;ab", "a*", "='a*',"),
        ("key1;key2;key10", "key?", "='key1' and 'key2',"),
    ],
)
def test_what_a_list_chooses(names, color, chosen):
    assert f"color{chosen}" in explain(names, f"color='{color}'").stderr


def test_a_colour_pass_is_denoised_only_by_its_whole_name():
    names = "V.Combined;V.DiffDir;V.DiffCol"
    assert "stay as they are: 'V.DiffCol'" in explain(names, "color=Diff*").stderr
    assert "color='V.DiffCol'" in explain(names, "color=Combined,DiffCol").stderr


@pytest.mark.parametrize(
    "args, status, cause",
    [
        ("color=Combined,Spec*", 1, "no layer 'Spec*'; it has 'V.Combined', 'V.DiffCol'"),
        ("color=*Col", 1, "no light passes"),
        ("alpha=true", 1, "no layer to denoise has alpha"),
        ("color=Diff* sum_to_beauty=true", 2, "needs the beauty of 'V.DiffDir'"),
        ("sum_to_beauty=true", 2, "needs light passes"),
        ("color=Combined,Gloss* sum_to_beauty=true", 1, "needs the pass 'GlossCol'"),
        ("color=* sum_to_beauty=true mode=ldr", 2, "mode=hdr"),
        ("exposure_from=@in scale=1", 2, "only one of"),
        ("exposure_from=@in mode=ldr", 2, "no automatic exposure"),
    ],
)
def test_wrong_uses(args, status, cause):
    assert cause in explain("V.Combined;V.DiffDir;V.DiffCol;V.GlossDir", args, status=status).stderr


def test_tonemap_shows_the_denoised_beauty():
    channels = view_layer("V", 0)
    denoised(channels, f"{RANDOM} {BLENDER}")
    run("-i", "out.exr", "-o", "apart.png", "tonemap")
    run("-i", "in.exr", "-o", "shown.png", f"{RANDOM} {BLENDER} ! tonemap")
    assert_array_equal(read_png("shown.png"), read_png("apart.png"))


def test_only_the_layers_and_their_guides_are_transferred():
    channels, env = view_layer("V", 0, (64, 64, 3)), disguise(counts_bytes=1, own_memory=1)
    env |= {"CLFILTER_SELF_CHECK": "off"}
    counts = []
    for color in ["Combined", "Combined,Diff*"]:
        _, told = denoised(channels, f"{RANDOM} color={color}", env=env)
        counts.append([int(n) for n in re.findall(r"(\d+) up, (\d+) down", told)[-1]])
    plane = 64 * 64 * 4
    assert [down // plane for _, down in counts] == [3, 9]
    assert (counts[1][0] - counts[0][0]) // plane == 6


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_large_frame_is_planned_within_512_megabytes(dtype):
    plane = np.zeros((1080, 1920, 1), dtype)
    names = [f"light{i}" for i in range(8)] + ["albedo", "N"] + [f"data{i}" for i in range(13)]
    channels = {f"{name}.{letter}": plane[..., 0] for name in names for letter in "RGB"}
    write_exr("in.exr", {"only": channels | {"Z": plane[..., 0]}})
    plan = run("-i", "in.exr", "--explain", "--memory", "512M", f"{RANDOM} color=light*").stdout
    assert int(plan.split()[-2]) <= 512 << 20
    assert int(re.findall(r"(\d+) tiles? of", plan)[-1]) <= 16


def test_alpha_is_denoised_as_grey_but_stays_where_it_is_flat():
    image, albedo = noise((*SHAPE[:2], 4)), noise(SHAPE, seed=1)
    image[:10, :, 3], image[-10:, :, 3] = 1, 0
    expected = apply(image, f"{RANDOM} albedo=@a", a=albedo)
    grey = apply(image[..., 3:], f"{RANDOM} albedo=@a mode=ldr", a=albedo)
    expected[8:-8, :, 3:] = grey[8:-8]
    assert_array_equal(apply(image, f"{RANDOM} albedo=@a alpha=true", a=albedo), expected)


def test_blenders_passes_sum_to_the_beauty():
    channels = view_layer("A", 0) | view_layer("B", 20)
    stage = f"{RANDOM} {BLENDER} scale=1000"
    plain, _ = denoised(channels, stage)
    result, told = denoised(channels, f"{stage} sum_to_beauty=true", "--tile", 48)
    assert "such as emission" in told and "more light" not in told
    for view in "AB":
        beauty, emission = rgb(plain, f"{view}.Combined"), rgb(channels, f"{view}.Emit")
        assert_array_equal(rgb(result, f"{view}.Combined"), beauty)
        total = composite(lambda name, view=view: rgb(result, f"{view}.{name}"))
        reachable = (beauty >= emission) & (rgb(channels, f"{view}.GlossCol") > 1e-3)
        assert reachable.mean() > 0.3
        assert_allclose(total[reachable], beauty[reachable], rtol=1e-5, atol=1e-6)
        assert_array_equal(rgb(result, f"{view}.DiffDir")[:5], rgb(plain, f"{view}.DiffDir")[:5])


def test_other_renderers_passes_keep_their_proportions():
    passes = {name: noise(SHAPE, seed=i) for i, name in enumerate(["diffuse_direct", "specular"])}
    channels = layer("", sum(passes.values())) | layer("diffuse_color", noise(SHAPE, seed=5))
    for name, image in passes.items():
        channels |= layer(name, image)
    channels["specular.R"][7, 7] = np.nan
    plain, _ = denoised(channels, f"{RANDOM} color=* scale=1")
    result, told = denoised(channels, f"{RANDOM} color=* scale=1 sum_to_beauty=true")
    assert "pixels" not in told
    beauty, parts = rgb(plain, ""), np.array([rgb(plain, name) for name in passes], float)
    shares = np.divide(parts, parts.sum(0), np.full_like(parts, 0.5), where=parts.sum(0) > 0)
    assert_allclose([rgb(result, name) for name in passes], shares * beauty, rtol=1e-5, atol=1e-6)


def test_passes_that_overlap_are_reported():
    light = noise(SHAPE) + 1
    channels = layer("", light) | layer("direct", light) | layer("key", light)
    _, told = denoised(channels, f"{RANDOM} color=* sum_to_beauty=true")
    assert f"more light than their beauty in {35 * 41} pixels" in told


@pytest.mark.long
def test_the_references_agree_in_the_self_check():
    stage = f"{RANDOM} {BLENDER} sum_to_beauty=true alpha=true scale=1"
    env = {"CLFILTER_SELF_CHECK": "on", "CLFILTER_CACHE": Path.cwd() / "cache"}
    assert "warning" not in denoised(view_layer("V", 0), stage, env=env)[1]


def test_a_key_frame_holds_each_layers_exposure_in_every_shard():
    frames = [
        view_layer("V", 0),
        {n: c * 2 for n, c in view_layer("V", 20).items() if "Cry" not in n},
    ]
    for i, channels in enumerate(frames):
        write_exr(f"{i}.frame.exr", {"only": channels})
    stage = f"{RANDOM} color=Combined,DiffDir exposure_from=@key"
    for shard in ["1/2", "2/2"]:
        words = "-i", "*.frame.exr", "-i", "key=0.frame.exr", "--shard", shard
        run(*words, "-o", "out/{name}.exr", stage)
    result = read_exr("out/1.frame.exr")[0][1]
    for name in ["V.Combined", "V.DiffDir"]:
        scale = apply(rgb(frames[0], name), "denoise_bins ! denoise_exposure")[0, 0, 0]
        fixed, _ = denoised(frames[1], f"{RANDOM} color={name} scale={float(scale)!r}")
        assert_array_equal(rgb(result, name), rgb(fixed, name))


@pytest.mark.unsanitized  # Python cannot load a sanitized library.
def test_a_key_frame_for_a_series_in_one_file_and_in_python():
    frames, key = noise((2, *SHAPE)) * np.float32([1, 9])[:, None, None, None], noise((20, 20, 3))
    np.save("in.npy", frames)
    np.save("key.npy", key)
    stage = f"{RANDOM} exposure_from=@key"
    told = run(
        "-i", "in.npy", "--axes", "tyxc", "-i", "key=key.npy", "-o", "held.npy", stage
    ).stderr
    scale = re.search(r"held at (scale=\S+)", told)[1]
    expected = [apply(frame, f"{RANDOM} {scale}") for frame in frames]
    assert_array_equal(np.load("held.npy"), expected)
    for array in [frames, da.from_array(frames, chunks=(1, *SHAPE))]:
        result = clfilter.apply(array, stage, key=key, axes={"in": "tyxc", "key": "yxc"})
        assert_array_equal(result, expected)
