from ralph.model.criteria import Criterion


def test_the_cases_of_one_test_are_shown_as_one():
    criterion = Criterion(
        index=1, text="Adds", tests=["a.py::t[1]", "a.py::t[2]", "a.py::u[1]"], checks=["lint"]
    )
    assert criterion.by_in_short == ["a.py::t (2 cases)", "a.py::u[1]", "lint"]


def test_a_criterion_is_no_stronger_than_the_tests_that_are_left():
    tests = ["a.py::new", "a.py::old"]
    shown = Criterion(
        index=1, text="Adds", evidence="shown", tests=tests, checks=["lint"], holding=[tests[1], "lint"]
    )
    assert [shown.without(gone, "gone").evidence for gone in ([tests[1]], [tests[0]], tests)] == [
        "shown",
        "holds",
        "read",
    ]
