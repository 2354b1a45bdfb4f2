"""clfilter-check passes the built-in filters, and catches each mistake of a faulty plugin."""

import json
from pathlib import Path

import pytest
from harness import CHECK, SUPPORT, call, disguise, examples, run

FAULTY = ["--plugin-path", SUPPORT / "plugins", "faulty"]
# Checking an example compiles many programs, so the quick tests check only these small filters.
QUICK_FILTERS = {"convert", "crop", "maxpool"}
# These filters run the kernels of erode, gaussian, median or separable, which are checked in all
# types. So without --full, one type is enough to check how these drive them.
BORROWERS = {"blackhat", "close", "dilate", "open", "tophat", "gradient", "laplace", "unsharp"}
BORROWERS |= {"correlate_lines", "select_rank"}


@pytest.mark.sample(1, per="name")
@pytest.mark.parametrize("name, number", examples(quick=QUICK_FILTERS))
def test_every_filter_passes(name, number, pytestconfig):
    sizes = ["--tiny"] if name in BORROWERS and not pytestconfig.getoption("full") else []
    assert "1 passed, 0 failed" in call(CHECK, *sizes, name, "--example", number).stdout


def test_the_reference_stays_unrounded_where_channels_pass_through():
    words = "--small", "--variant", "gpu", "denoise", "--example", 5
    assert "mode=lightmap (5 cases)\n1 passed, 0 failed" in call(CHECK, *words).stdout


def test_the_faulty_filter_passes_without_a_fault():
    assert "1 passed, 0 failed" in call(CHECK, *FAULTY, "--example", 1).stdout


def test_a_filter_may_warn():
    shown = call(CHECK, *FAULTY[:-1], "--tiny", "wary").stdout
    assert "1 passed, 0 failed" in shown and "not checked: volumes" in shown


@pytest.mark.parametrize(
    "number, fault, finding",
    [
        (2, "halo", "halo"),
        (3, "wrap", "halo"),
        (4, "result", "differs from the C reference"),
        (5, "unwritten", "at 32,0,0"),
        (6, "overread", "nan should be"),
        (7, "overrun", "writes outside"),
        (8, "variant", "variant=other"),
        (9, "syntax", "faulty.cl:"),
        (11, "origin", "is the halo too small?"),
    ],
)
def test_a_fault_is_caught(number, fault, finding):
    first, *rest = call(CHECK, *FAULTY, "--example", number, status=1).stdout.splitlines()[1:]
    assert first.startswith(f"FAILED faulty fault={fault}")
    assert finding in " ".join(rest)


@pytest.mark.parametrize(
    "name, number, finding",
    [
        ("stretch", 2, "input 'in' beyond the declared halo"),
        ("stretch", 3, "input 'in' beyond the declared halo"),
        ("stretch", 4, "left unwritten"),
        ("stretch", 5, "memory outside the inputs"),
        ("stretch", 6, "the fused result differs"),
        ("pair", 2, "input 'c' beyond the declared halo"),
        ("pair", 3, "in the output 'with_c', the kernel differs from the C reference"),
        ("relay", 2, "32-bit integers must be exact"),
        ("total", 2, "are the partial results merged rightly?"),
    ],
)
def test_a_subtler_fault_is_caught(name, number, finding):
    words = "--fused" if "fused" in finding else "--small"
    assert finding in call(CHECK, *FAULTY[:2], name, "--example", number, words, status=1).stdout


@pytest.mark.parametrize(
    "name, number, remarks",
    [
        ("stretch", 1, ["since stretch has no C reference"]),
        ("pair", 1, []),
        ("relay", 1, []),
        ("relay", 3, []),  # Within this example's range, floats are exact.
        (
            "total",
            1,
            [
                "no C reference",
                "halos by poison",
                "differ by rounding, as a reduction of floats may",
            ],
        ),
    ],
)
def test_a_right_filter_passes_and_the_gaps_are_named(name, number, remarks):
    _, first, *lines, last = call(CHECK, *FAULTY[:2], name, "--example", number).stdout.splitlines()
    assert first.startswith("ok") and last == "1 passed, 0 failed"
    assert all(remark in line for remark, line in zip(remarks, lines, strict=True))


def test_a_filter_without_examples_runs_with_its_defaults():
    shown = call(CHECK, *FAULTY[:2], "--tiny", "butterfly").stdout
    assert "ok     butterfly b=@side" in shown and "since it has no examples" in shown
    assert "along has no default" in call(CHECK, *FAULTY[:2], "brightest", status=1).stdout


def test_a_filter_that_reads_all_of_its_input_is_named():
    assert "not checked: halos" in call(CHECK, *FAULTY[:2], "running").stdout


def test_rounding_that_differs_between_tiles_is_not_blamed_on_the_halo():
    shown = call(CHECK, *FAULTY, "--example", 10, "--thorough", status=1).stdout
    assert "only by rounding" in shown and "halo" not in shown


@pytest.mark.parametrize(
    "words, name",
    [
        (["--report", "crop"], "clfilter-report.txt"),
        (["--report", "mine", "crop"], "mine"),
        (["crop", "--report=crop"], "crop"),
    ],
)
def test_the_report_describes_the_devices_and_the_checks(words, name):
    assert name in call(CHECK, "--tiny", "--example", 1, *words).stdout
    assert [path.name for path in Path().iterdir()] == [name]
    report = Path(name).read_text()
    for device in json.loads(run("--devices", "--json").stdout):
        assert f"CL_DEVICE_NAME: {device['name']}\n" in report
        assert f"CL_DEVICE_MAX_COMPUTE_UNITS: {device['compute_units']}\n" in report
    assert run("--version").stdout.split()[1] in report and "CL_DEVICE_EXTENSIONS: cl_" in report
    assert "\nok     crop x=3" in report
    assert report.endswith("1 passed, 0 failed\nThe report is complete.\n")


def test_the_report_has_build_logs_but_not_the_home_folder():
    home = Path("home-of-alice").resolve()
    home.mkdir()
    env = {"HOME": home, "POCL_DEVICES": "pthread", "OCL_ICD_VENDORS": home / "vendors"}
    (home / "vendors").symlink_to("/etc/OpenCL/vendors")
    call(CHECK, *FAULTY, "--example", 9, "--report", env=env, status=1)
    report = Path("clfilter-report.txt").read_text()
    assert "faulty.cl:" in report and "OCL_ICD_VENDORS=~/vendors" in report
    assert "alice" not in report


def test_the_report_names_the_check_in_which_the_driver_ended_the_process():
    env = disguise(exits_in_kernel="run_")
    assert "clfilter-report.txt" in call(CHECK, "crop", "--report", env=env, status=8).stdout
    report = Path("clfilter-report.txt").read_text()
    assert "CL_DRIVER_VERSION" in report and report.splitlines()[-1].startswith("trying crop x=3")


def test_the_report_is_written_when_no_device_can_be_used():
    call(CHECK, "--report", env=disguise(version="OpenCL 1.1 Mesa"), status=1)
    report = Path("clfilter-report.txt").read_text()
    assert "CL_DEVICE_VERSION: OpenCL 1.1 Mesa" in report and "older than OpenCL 1.2" in report
    assert "RUSTICL_ENABLE" in report and report.endswith("The report is complete.\n")


def test_a_report_that_cannot_be_written_is_an_error():
    assert "missing/r.txt" in call(CHECK, "--report", "missing/r.txt", status=1).stderr
