"""clfilter-check passes the built-in filters, and catches each mistake of a faulty plugin."""

import pytest
from harness import CHECK, SUPPORT, call, examples

FAULTY = ["--plugin-path", SUPPORT / "plugins", "faulty"]
# Checking an example compiles many programs, so the quick tests check only these small filters.
QUICK_FILTERS = {"convert", "crop", "maxpool"}


@pytest.mark.sample(1, per="name")
@pytest.mark.parametrize("name, number", examples(quick=QUICK_FILTERS))
def test_every_filter_passes(name, number):
    assert "1 passed, 0 failed" in call(CHECK, name, "--example", number).stdout


def test_the_faulty_filter_passes_without_a_fault():
    assert "1 passed, 0 failed" in call(CHECK, *FAULTY, "--example", 1).stdout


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
    ],
)
def test_a_fault_is_caught(number, fault, finding):
    first, *rest = call(CHECK, *FAULTY, "--example", number, status=1).stdout.splitlines()[1:]
    assert first.startswith(f"FAILED faulty fault={fault}")
    assert finding in " ".join(rest)


def test_a_filter_without_examples_does_not_pass():
    assert "no examples" in call(CHECK, *FAULTY[:2], "halve", status=1).stdout
