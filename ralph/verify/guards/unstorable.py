"""What an agent left that no commit can hold: files that are too large, and work inside submodules."""

from ralph.model.sizes import size
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project.workspace.workspace import Workspace
from ralph.verify.guards.rejection import hidden_work, rejection


def take_out(workspace: Workspace) -> list[Verdict]:
    """Call it after the snapshot that follows the agent, however that ended. Returns the offences."""
    review, large = workspace.files.after_agent(), workspace.files.large
    offences = []
    if review.moved:  # or a check that runs `git submodule update` would move them back
        workspace.user_index.sync()
    if large.moved:
        names = listed([f"{file.name} ({size(file.size)})" for file in large.moved])
        places = listed([str(file.place) for file in large.moved])
        advice = (
            f"git would keep such a file for ever, so it was moved to {places}. Do without it, have the "
            "project generate or download it into an ignored folder, or track it with Git LFS."
        )
        summary = f"would commit {names}, over limits.file_size ({size(large.limit)})"
        offences.append(rejection("file size", summary, advice))
    if review.unpublished:
        summary = f"moved the submodule {listed(review.unpublished)} to a commit that exists only here"
        advice = "No clone could fetch it, so it has been put back. Use a commit or tag of the upstream."
        offences.append(hidden_work(summary, advice))
    if review.edited:
        advice = "This repository's commit would lack that work, so it has been put back."
        offences.append(hidden_work(f"changed the submodule {listed(review.edited)}", advice))
    return offences
