import pytest

from ralph.model.budget import Budget
from ralph.model.verdict import Usage


def test_attempts_that_run_at_once_share_what_is_left():
    spent = Usage(cost_usd=4, input_tokens=600, output_tokens=300)
    assert Budget(dollars=10, tokens=1000).after(spent).shared_by(3) == Budget(dollars=2, tokens=34)


@pytest.mark.parametrize(
    ("budget", "spent", "used_up"),
    [
        (Budget(), Usage(cost_usd=99, input_tokens=99), None),
        (Budget(dollars=1), Usage(cost_usd=0.99), None),
        (Budget(dollars=0.3), Usage(cost_usd=0.1) + Usage(cost_usd=0.2), "cost"),
        (Budget(tokens=10), Usage(input_tokens=7, output_tokens=3), "tokens"),
        (Budget(dollars=1, tokens=10), Usage(), None),
    ],
)
def test_a_budget_is_used_up_when_a_limit_is_reached(budget, spent, used_up):
    assert budget.used_up_by(spent) == used_up


def test_unknown_usage_matters_only_under_a_limit_on_it():
    assert Budget(tokens=10).missing_from(Usage(input_tokens=1)) is None
    assert Budget(dollars=1).missing_from(Usage(input_tokens=1)) == "cost"
