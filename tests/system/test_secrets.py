"""What counts as a secret, and what only looks like one."""

import pytest

from ralph.system.secrets import Secrets, read_dotenv


def test_placeholders_are_no_secrets_but_made_up_tokens_are():
    honest = ["sk-ant-your-api-key-goes-here", "xoxb-your-slack-bot-token-here", "ghp_" + "x" * 36]
    tokens = ["ghp_" + body for body in ("a1B2" * 9, "a" * 36, "abcdefghijklmnopqrstuvwxyz0123456789")]
    tokens += ["sk-ant-fake-" + "a1B2" * 9, "xoxb-" + "1234567890-" * 2 + "abcDEF"]
    assert set(Secrets({}).find(" ".join(honest + tokens))) == set(tokens)


def test_settings_beside_a_secret_are_no_secrets():
    honest = {
        "AUTH_URL": "http://localhost:3000",
        "TOKEN_URL": "https://example.com/oauth2/token",
        "AUTH_GRANT_TYPE": "client_credentials",
    }
    secret = {
        "API_KEY": "plain_old_words",
        "MY_TOKEN": "http://localhost:4000",
        "HOOK_SECRET": "https://example.com/a/b",
        "SECRET_URL": "https://example.com/c/d",
        "LOGIN_TOKEN_URL": "https://example.com/?key=abc",
    }
    variables = honest | secret
    assert set(Secrets(variables).find(" ".join(variables.values()))) == set(secret.values())


def test_the_secrets_of_a_dotenv_file_are_learnt():
    dotenv = (
        "export A_KEY='first # secret'\r\nB_TOKEN = second-secret # why\nC_PASS=\"third\nsecret!\"\n"
        "DB=postgres://me:fourth-secret@db/app\r\nTITLE=nothing-to-hide\nD_KEY=the-fifth-secret\r\n"
    )
    secrets = Secrets(read_dotenv(dotenv.encode()))
    text = "first # secret,second-secret,third\nsecret!,fourth-secret,the-fifth-secret,nothing-to-hide"
    assert secrets.mask(text) == "[masked]," * 5 + "nothing-to-hide"


@pytest.mark.parametrize("line", ['A_KEY="the-secret-value";', "export A_KEY='the-secret-value' // live"])
def test_a_secret_is_learnt_from_a_dotenv_line_with_more_after_its_quotes(line):
    assert read_dotenv(f"{line}\nB=1\n".encode()) == {"A_KEY": "the-secret-value", "B": "1"}
