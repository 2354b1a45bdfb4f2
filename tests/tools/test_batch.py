"""clfilter-run with batches of files, pipeline files and pipes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import RUN, SAMPLE, disguise, noise, read_exr, read_png, run, write_exr
from numpy.testing import assert_array_equal

DOUBLE = "convert scale=2"


def frames(*names, folder="in", shape=(9, 20)):
    """Writes an NPY file of noise for each name, and returns the arrays by name."""
    made = {name: noise(shape, seed=sum((folder + name).encode())) for name in names}
    for name, image in made.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        np.save(Path(folder, f"{name}.npy"), image)
    return made


def written(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "transferred"])
def test_each_file_gets_its_own_result_and_each_shape_one_plan(env):
    made = frames(*(f"f{i}" for i in range(30)), "a b", "é.1", "{name}", "%s[*]")
    made |= frames("tall", "tall too", shape=(20, 9))
    done = run("-i", "in/*.npy", "-o", "out/new/{name}.npy", "-j", 7, DOUBLE, env=env)
    assert "36 done, 0 failed, 0 skipped; 2 plans" in done.stderr
    for name, image in made.items():
        assert_array_equal(np.load(f"out/new/{name}.npy"), 2 * image)


def test_side_inputs_are_matched_by_name_or_shared():
    made, sides, shared = (
        frames("x", "y"),
        frames("x", "y", folder="side"),
        frames("one", folder="c"),
    )
    words = "-i", "b=side/{name}.npy", "-i", "in/*", "-i", "c=c/one.npy"
    run(*words, "-o", "out/{name}.npy", "expr f=a+b+c b=@b c=@c")
    for name in made:
        assert_array_equal(np.load(f"out/{name}.npy"), made[name] + sides[name] + shared["one"])


def test_the_name_can_be_part_of_the_pattern():
    made = frames("1.color", "1.albedo", "2.color", "2.albedo")
    words = "-i", "in/{name}.color.npy", "-i", "b=in/{name}.albedo.npy"
    run(*words, "-o", "out/{name}.npy", "expr f=a+b b=@b")
    assert written() == ["1.npy", "2.npy"]
    assert_array_equal(np.load("out/2.npy"), made["2.color"] + made["2.albedo"])


def test_a_double_extension_is_not_part_of_the_name():
    frames("scan")
    run("-i", "in/*.npy", "-o", "zipped/{name}.nii.gz")
    run("-i", "zipped/*", "-o", "out/{name}.npy")
    assert written() == ["scan.npy"]


def test_frames_share_a_plan_but_keep_their_own_metadata():
    for number in range(3):
        write_exr(f"{number}.exr", {"": {"Y": noise((9, 20))}}, comments=f"frame {number}")
    assert "1 plan\n" in run("-i", "*.exr", "-o", "out/{name}.exr", DOUBLE).stderr
    for number in range(3):
        assert read_exr(f"out/{number}.exr")[0][0]["comments"] == f"frame {number}"


def test_metadata_that_a_filter_reads_gets_its_own_plan():
    one, two = noise((9, 20)), noise((9, 20), seed=1)
    write_exr("a.exr", {"": {"depth.Z": one, "mist.Z": two}})
    write_exr("b.exr", {"": {"air.Z": one, "depth.Z": two}})
    run("-i", "*.exr", "-o", "out/{name}.npy", "-j", 1, "channels layer=depth")
    assert_array_equal([np.load("out/a.npy"), np.load("out/b.npy")], [one, two])


def test_bad_files_are_reported_and_the_rest_go_on():
    frames("a", "b", "c", "d")
    frames("a", "b", "d", folder="side")
    Path("in/b.npy").write_bytes(Path("in/b.npy").read_bytes()[:-9])
    words = "-i", "in/*.npy", "-i", "b=side/{name}.npy", "-o", "out/{name}.npy"
    done = run(*words, "expr f=a+b b=@b", status=1)
    assert written() == ["a.npy", "d.npy"]
    assert "in/b.npy: the file is cut short" in done.stderr
    assert "in/c.npy: side/c.npy: No such file" in done.stderr
    assert "2 done, 2 failed" in done.stderr


@pytest.mark.parametrize(
    "words, status, finding",
    [
        (["-i", "in/*/*.npy", "-o", "out/{name}.npy"], 2, "in/x/a.npy and in/y/a.npy would both"),
        (["-i", "in/x/*.npy", "-o", "out/one.npy"], 2, "put {name} in"),
        (["-i", "in/x/*.npy", "-o", "in/y/../x/{name}2.npy"], 2, "also an input"),
        (["-i", "in/x/*.npy", "-i", "b=in/y/*.npy", "-o", "out/{name}.npy"], 2, "only one input"),
        (["-i", "in/x/a.npy", "in/x/a2.npy", "-o", "out/{name}.npy"], 2, "quote the pattern"),
        (["-i", "in/x/*.npy", "-o", "out/{name}.npy", "gausian"], 2, "gaussian"),
        (["-i", "in/x/*.npy", "-o", "out/{name}.npy", "expr f=a+"], 2, "formula ends"),
        (["-i", "in/x/*.npy", "-o", "out/{name}.npy", "--shard", "3/2"], 2, "I/N"),
        (["-i", "in/y/*", "-o", "in/y/{name}.npy", "--skip-existing"], 2, "cannot tell"),
        (["-i", "in/*.png", "-o", "out/{name}.npy"], 1, "no file matches"),
    ],
)
def test_what_is_refused_before_any_work(words, status, finding):
    frames("x/a", "x/a2", "y/a")
    before = set(Path().rglob("*"))
    assert run(*words, status=status).stderr.count(finding) == 1
    assert set(Path().rglob("*")) == before


def test_a_parameter_that_is_wrong_for_one_file_only():
    frames("a", shape=(9, 9, 9))
    frames("b")
    done = run("-i", "in/*", "-o", "out/{name}.npy", "-j", 1, "median radius=32", status=1)
    assert "in/a.npy: median: a window" in done.stderr and written() == ["b.npy"]


def test_shapes_take_turns_under_a_memory_budget():
    made = {f"{i}": frames(f"{i}", shape=(9, 20 + i % 3))[f"{i}"] for i in range(12)}
    run("-i", "in/*", "-o", "out/{name}.npy", "-j", 5, "--memory", "1M", DOUBLE)
    for name, image in made.items():
        assert_array_equal(np.load(f"out/{name}.npy"), 2 * image)


def test_the_home_folder_and_a_file_named_like_a_pipe():
    frames("-", folder="home")
    done = run("-i", "~/{name}.npy", "-o", "{name}.npy", env={"HOME": Path("home").resolve()})
    assert done.stdout == "" and Path("-.npy").exists()


def test_resuming_beside_the_inputs():
    frames("a", "a_done", "b")
    run("-i", "in/*.npy", "-o", "in/{name}_done.npy", "--skip-existing")
    assert written("in") == ["a.npy", "a_done.npy", "b.npy", "b_done.npy"]


def test_a_batch_can_replace_its_inputs():
    made = frames("a", "b")
    run("-i", "in/*.npy", "-o", "in/{name}.npy", DOUBLE)
    assert_array_equal(np.load("in/b.npy"), 2 * made["b"])


def test_resuming():
    made = frames("a", "b")
    kept = frames("a", folder="out")
    done = run("-i", "in/*.npy", "-o", "out/{name}.npy", "--skip-existing", DOUBLE)
    assert "1 done, 0 failed, 1 skipped" in done.stderr
    assert_array_equal([np.load("out/a.npy"), np.load("out/b.npy")], [kept["a"], 2 * made["b"]])


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_the_batch_once(first):
    made = frames(*"abcdefg")
    for shard in range(first, first + 3):
        run("-i", "in/*.npy", "-o", f"{shard}/{{name}}.npy", "--shard", f"{shard}/3")
    parts = [written(str(shard)) for shard in range(first, first + 3)]
    assert sorted(sum(parts, [])) == [f"{name}.npy" for name in made]
    assert sorted(map(len, parts)) == [2, 2, 3]


def test_a_pipeline_file():
    image = frames("a")["a"]
    Path("p.txt").write_bytes(
        b"\xef\xbb\xbf# doubles\r\nconvert scale=2 # here\r\n! convert offset=1\r\n"
    )
    run("-i", "in/a.npy", "-o", "out.npy", "-f", "p.txt")
    assert_array_equal(np.load("out.npy"), 2 * image + 1)
    words = ["-i", "in/a.npy", "-o", "out.npy", "-f", "p.txt"]
    for line_end in [b"\n", b"\r\n", b"\r"]:
        Path("p.txt").write_bytes(line_end.join([b"# a slip", b"relu", b"! gausian sigma=2"]))
        assert "p.txt:3: unknown filter" in run(*words, status=2).stderr
    for nothing in [b"", b" \r\n\t", b"\xef\xbb\xbf# relu\r# box"]:
        Path("p.txt").write_bytes(nothing)
        assert "no pipeline" in run(*words, status=2).stderr
    Path("p.txt").write_text("relu", "utf-16")
    assert "UTF-16" in run("-i", "in/a.npy", "-o", "out.npy", "-f", "p.txt", status=2).stderr


def piped(data, *words, status=0):
    done = subprocess.run([RUN, "-i", "-", *words], input=data, capture_output=True)
    assert done.returncode == status, done.stderr
    return done.stdout


@pytest.mark.parametrize("format", ["png", "ppm", "npy", "tif", "nii.gz"])
def test_pipes(format):
    middle = piped(piped(SAMPLE.read_bytes(), "-o", f"-.{format}"), "-o", "-", "expr f=255-a")
    piped(middle, "-o", "out.png")
    assert_array_equal(read_png("out.png"), 255 - read_png(SAMPLE))


def test_a_format_whose_library_opens_the_file_itself():
    write_exr("in.exr", {"": {"Y": (image := noise((9, 20)))}})
    Path("out.exr").write_bytes(piped(Path("in.exr").read_bytes(), "-o", "-", DOUBLE))
    assert_array_equal(read_exr("out.exr")[0][1]["Y"], 2 * image)


def test_a_failed_run_writes_nothing_to_the_pipe():
    assert piped(SAMPLE.read_bytes()[:5000], "-o", "-", status=1) == b""
    assert piped(b"", "-o", "-", status=1) == b""
