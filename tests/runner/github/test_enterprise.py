"""A remote on GitHub Enterprise, for someone who is logged in to github.com as well."""

from pathlib import Path

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow

HOST = "ghe.example.test"


@pytest.fixture(autouse=True)
def two_logins(repo, hub):
    token = repo.env.pop("GH_TOKEN")
    del repo.env["GH_HOST"]
    logins = {"github.com": "another-dummy", HOST: token}
    hosts = "".join(f"{host}:\n  user: me\n  oauth_token: {token}\n" for host, token in logins.items())
    Path(repo.env["GH_CONFIG_DIR"], "hosts.yml").write_text(hosts)
    with Path(repo.env["GH_CONFIG_DIR"], "config.yml").open("a") as config:
        config.write('version: "1"\n')
    repo.git("config", "remote.origin.url", f"https://{HOST}/acme/app.git")


def test_the_pull_request_is_opened_on_the_remotes_host(repo, hub):
    repo.configure()
    repo.prd(proven())
    repo.commit()
    repo.script(DONE)
    repo.ralph("run", "--pr", expect=0)
    assert [pull["head"] for pull in hub.pulls] == ["acme:ralph/feature"]
    assert hub.hosts == {HOST}


def test_issues_come_from_the_default_repository_where_remotes_are_on_two_hosts(repo, hub):
    repo.git("remote", "add", "upstream", "https://github.com/public/app.git")
    repo.git("config", "remote.origin.gh-resolved", "base")  # as `gh repo set-default` does
    for number in (1, 2, 3):
        hub.issue(number, f"Issue {number}")
    repo.ralph("prd", "import", "--github", expect=0)
    assert len(repo.passes()) == 3
    assert hub.hosts == {HOST}
