from ralph.model.findings import Findings


def test_a_changed_test_is_named_even_if_another_warning_holds_its_name():
    findings = Findings(flags=["Allowed by the reviewer: tests/data.py"], changed_tests=["a.py"])
    assert findings.warnings == ["Allowed by the reviewer: tests/data.py", "Changed existing tests: a.py"]


def test_an_unverified_browser_criterion_is_named_whatever_the_other_warnings_say():
    findings = Findings(flags=["`echo browser not verified` still fails"], browser_unverified=True)
    assert findings.warnings[-1] == "A criterion asks for a look in the browser: browser not verified"
