"""How `ralph init --learn` edits ralph.toml, however a person has laid it out."""

import tomllib

import pytest

from ralph.commands.learn.proposal import Entry
from ralph.commands.learn.trials import Trial
from ralph.commands.learn.writing import with_trials

TRIALS = [
    Trial(Entry("workspace", None, {"setup": "install"})),
    Trial(Entry("checks", "build", {"run": "build"})),
    Trial(Entry("checks", "test", {"run": "new"})),
    Trial(Entry("checks", "lint", {"run": "lint"}), "exits with 1"),
    Trial(Entry("checks", "e2e", {"run": "e2e", "timeout": "30m"})),
    Trial(Entry("browser", None, {"start": "serve"}), "does not serve"),
]


@pytest.mark.parametrize(
    "text",
    [
        "# mine",
        "[checks]  # mine",
        "[checks]\ntest = 'old'  # mine",
        "checks = { test = 'old' }  # mine\n[limits]\nattempts = 2\n",
        "checks.test = 'old'  # mine\nbrowser.timeout = 3\n[limits]\nattempts = 2\n",
        "checks.test.run = 'old'  # mine\nworkspace.setup = 'x'\nchecks.test.timeout = 3\n",
        "[checks.test]\n# mine\nrun = 'old'\n",
        "[checks]\ntest = { run = 'old', timeout = 3 }  # mine\n",
        "[checks.own]\nrun = 'x'\n[limits]  # mine\n[checks.test]\nrun = 'old'\n",
        "[checks]\nown = 'x'\n[limits]  # mine\n[checks.test]\nrun = 'old'\n",
        '[checks]\ntest = """\nold\n"""\n# mine\nown = """\n\n# text\n"""\n',
        "browser = { timeout = 3 }\nworkspace = { setup = '' }  # mine\n",
    ],
)
def test_any_layout_gets_the_settings_and_keeps_its_comments(text):
    edited = with_trials(text, TRIALS)
    settings = tomllib.loads(edited)
    assert settings["checks"]["e2e"] == {"run": "e2e", "timeout": "30m"}
    assert settings["workspace"]["setup"] == "install"
    assert "lint" not in settings["checks"]
    assert edited.count("# mine") == 1
    assert edited.count("# left out: ") == 2
    assert with_trials(edited, TRIALS).count("# left out: ") == 2


def test_checks_keep_their_order_and_comments_stay_with_what_they_are_about():
    text = "[checks]\n# slow\ntest = 'old'  # why\n\n# Money\n[limits]\ncost = 5\n"
    assert with_trials(text, TRIALS[1:5]) == (
        '[checks]\nbuild = "build"\n# slow\ntest = "new"  # why\ne2e = { run = "e2e", timeout = "30m" }\n'
        '# lint = "lint"  # left out: exits with 1\n\n# Money\n[limits]\ncost = 5\n'
    )


def test_a_check_that_has_come_to_pass_loses_its_comment():
    red = with_trials("[checks]\n", [TRIALS[3]])
    assert with_trials(red, [Trial(TRIALS[3].entry)]) == '[checks]\nlint = "lint"\n'
