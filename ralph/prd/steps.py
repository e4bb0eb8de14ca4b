"""Browser steps, as a PRD, ralph.toml or an agent's reply spells them."""

from typing import Annotated, Any

from pydantic import AfterValidator

Step = dict[str, Any]


def validate_steps(steps: object) -> list[Step]:
    """The steps, if they are well formed. Otherwise a ValueError that names the step and the fix."""
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise ValueError('browser steps must be a list of objects, such as [{"goto": "/"}]')
    return steps


Steps = Annotated[list[Step], AfterValidator(validate_steps)]
