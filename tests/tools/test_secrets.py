"""One list of secret names, for MCP files and for what `tune` and `chat` save."""

import pytest

from hermes_core.tools.mcp.config import read_servers
from hermes_core.tools.secrets import masked


@pytest.mark.parametrize(
    "fields",
    [
        *({name: "hunter2"} for name in ("pwd", "passphrase", "API Key", "ssh_key", "apiToken")),
        {"Authorization": "Bearer hunter2"},
        {"secrets": {"stripe": ["hunter2"]}},
        {"text": "user=ana password=hunter2"},
        {"text": "postgres://ana:hunter2@db"},
    ],
)
def test_a_secret_is_masked_wherever_it_is_repeated(fields):
    assert "hunter2" not in str(masked([fields, "Log in with hunter2."]))


def test_the_environment_names_secrets_too(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "abcdef123456")
    monkeypatch.setenv("PWD", "/home/ana/shop")
    assert masked("abcdef123456 in /home/ana/shop") == "[secret] in /home/ana/shop"


def test_other_fields_stay():
    data = {"key": "SHOP-12", "tokens": 1234, "token_count": 5678, "auth": {"user": "ana.ruiz"}}
    assert masked(data) == data
    assert masked({"key": "sk-0123456789abcdef"}) == {"key": "[secret]"}


@pytest.mark.parametrize(
    ("arguments", "secrets"),
    [
        *((each.split(), ["hunter2"]) for each in ("-p hunter2", "-phunter2", "-u root:hunter2")),
        (["--user=root:hunter2"], ["hunter2"]),
        (["-p", "8080:80", "-u", "1000:1000", "-p", "3.12", "-u", "root"], []),
    ],
)
def test_a_password_in_a_short_flag_is_a_secret(arguments, secrets):
    servers = read_servers({"db": {"command": "db", "args": arguments}}, pytest.fail)
    assert servers["db"].secrets == secrets
