"""The faults and the excerpt that are picked from a failed check's output."""

import random
from collections import Counter
from pathlib import Path

import pytest

from ralph.verify.checks.diagnostics import diagnostics, excerpt, normalize


@pytest.mark.parametrize(
    ("fault", "frame", "expected"),
    [
        (
            "a.py:{n}: error: {m}  [x]\na.py:{n}: note: See",
            "{}\nFound {n} errors in 1 file",
            "a.py: error: {m} [x]",
        ),
        ("  {root}/a.py:{n}:5 - error: {m}", "{root}/a.py\n{}\n{n} errors, 0 warnings", "a.py - error: {m}"),
        ("F401 {m}\n --> a.py:{n}:8\n  |\n{n} | import os", "{}\nFound {n} errors.", "a.py: F401 {m}"),
        ("a.ts({n},7): error TS2322: {m}", "> tsc\n{}\nnpm error code {n}", "a.ts: error TS2322: {m}"),
        ("  {n}:7  error  {m}  no-undef", "{root}/a.js\n{}\n✖ {n} problems", "a.js: error {m} no-undef"),
        ("./a.go:{n}:2: undefined: {m}", "# example\n{}", "./a.go: undefined: {m}"),
        (
            "error[E1]: {m}\n --> a.rs:{n}:5",
            "{}\nerror: could not compile due to {n}",
            "a.rs: error[E1]: {m}",
        ),
        ("FAIL: {m} (a.A)", "F.\n{}\nRan {n} tests in 0.{n}s\nFAILED (failures={n})", "FAIL: {m} (a.A)"),
        ("bad {m} in /tmp/x{n}/y after {n}ms", "ok {n} fine\n{}", "bad {m} in <temp> after <time>"),
    ],
)
def test_moving_lines_or_fixing_faults_gains_no_diagnostic(fault, frame, expected):
    rng = random.Random(1)

    def found(root, *messages):
        faults = "\n".join(fault.format(n=rng.randint(1, 999), m=m, root=root) for m in messages)
        return Counter(diagnostics(frame.format(faults, n=len(messages), root=root), Path(root)))

    before = found("/one", "apple", "apple", "pear")
    assert before == {expected.format(m="apple"): 2, expected.format(m="pear"): 1}
    assert not found("/two", "pear", "apple") - before
    assert found("/two", "pear", "pear") - before


def test_normalized_text_keeps_values_and_loses_line_numbers_addresses_and_times():
    text = '\x1b[31mFile "a.py", line 12: <A at 0x7f3a2c001> == 41 at 2025-01-02T03:04:05Z\x1b[0m'
    assert normalize(text) == 'File "a.py", line: <A at <address>> == 41 at <time>'


def test_the_excerpt_finds_an_assertion_in_megabytes_of_noise():
    noise = "".join(f"\x1b[2mINFO request {n} had no error\x1b[0m\n" for n in range(35_000))
    output = f"{noise}___ test_total ___\n>   assert total() == 3\nE   assert 2 == 3\n{noise}1 failed\n"
    text = excerpt(output, ["tests/test_cart.py::test_total"], 1500)
    assert all(part in text for part in ("tests/test_cart.py::test_total", "assert 2 == 3", "1 failed"))
    assert len(text.encode()) <= 1500
    assert "\x1b" not in text


@pytest.mark.parametrize("filler", ["a", "a.", " ", "1:", "é/", "\x1b[1;", "-"])
def test_a_very_long_line_is_shortened_but_keeps_its_error(filler):
    output = filler * 100_000 + "m Error: the end"
    assert "Error: the end" in excerpt(output, [])
    assert len("".join(diagnostics(output, Path("/project")))) < 1000
