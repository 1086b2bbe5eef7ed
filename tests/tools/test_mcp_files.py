"""MCP files as editors write them."""

import json
from pathlib import Path

import pytest

from hermes_core.tools.mcp.config import is_mcp_file, read_servers
from hermes_core.tools.secrets import without_secrets


def only(source):
    (server,) = read_servers(source, pytest.fail).values()
    return server


def entry(**keys):
    return only({"a": {"command": "x"} | keys})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_comments_and_trailing_commas_go_and_strings_stay(write, encoding):
    text = """// Mine\r\n{"mcp": {"servers": { /* one,\n "b" */
      "a": {"command": "x", "args": ["h://a//b", "/* ,] \\" */",], }, // last
    }}}"""
    path = write("settings", text.encode(encoding))
    assert is_mcp_file(path)
    assert only(path).args == ["h://a//b", '/* ,] " */']


def test_an_editors_variables_and_the_home_folder_are_filled_in(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ana")
    monkeypatch.setenv("DESK_PIN", "4471")
    monkeypatch.setenv("EMPTY", "")
    (folder := Path("shop/.vscode").absolute()).mkdir(parents=True)
    (folder.parent / ".env").write_text('export STAGE="test" # not live\nLEVEL=1\n')
    args = ["${workspaceFolder}${/}s.py", "${userHome}", "~/a", "--db=~/b", "~bob", "${EMPTY:-sh}"]
    env = {"A": "${input:desk-pin}", "B": "${input:zone}", "LEVEL": 2, "ON": True, "OFF": None}
    inputs = [{"id": "desk-pin", "password": True}, {"id": "zone", "default": "eu"}]
    servers = {"a": {"command": "x", "args": args, "env": env, "envFile": ".env"}}
    (folder / "mcp.json").write_text(json.dumps({"inputs": inputs, "servers": servers}))
    server = only(folder / "mcp.json")
    home = ["/home/ana", "/home/ana/a", "--db=/home/ana/b"]
    assert server.args == [f"{folder.parent}/s.py", *home, "~bob", "sh"]
    assert server.env == {"STAGE": "test", "LEVEL": "2", "A": "4471", "B": "eu", "ON": "true"}
    assert (server.cwd, server.secrets) == (str(folder.parent), ["4471"])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"command": "${NO_SUCH}"}, "set NO_SUCH in the environment"),
        ({"command": "x", "args": ["${input:api-pin}"]}, "set API_PIN in the environment"),
        ({"command": "${command:python.path}"}, "only an editor"),
        ({"command": "x", "envFile": "gone.env"}, "gone.env"),
        ({"command": "x", "excludeTools": "wipe"}, "excludeTools"),
        ({"url": "ws://h"}, "url must look like"),
    ],
)
def test_an_entry_that_cannot_be_used_costs_only_itself(bad, cause):
    faults, off = [], bad | {"enabled": False}
    assert list(read_servers({"a": bad, "b": {"command": "x"}, "c": off}, faults.append)) == ["b"]
    assert [("server a" in fault, cause in fault) for fault in faults] == [(True, True)]


@pytest.mark.parametrize(
    ("keys", "offered"),
    [
        ({"excludeTools": ["wipe"]}, ["look"]),
        ({"disabledTools": ["wipe"], "excludeTools": ["look"]}, []),
        ({"includeTools": ["look", "wipe"], "disabled_tools": ["wipe"]}, ["look"]),
        ({"enabled_tools": []}, []),
        ({"tools": ["*"], "disabledTools": []}, ["look", "wipe"]),
    ],
)
def test_a_tool_is_offered_only_if_no_list_switches_it_off(keys, offered):
    assert list(filter(entry(**keys).offers, ["look", "wipe"])) == offered


@pytest.mark.parametrize(
    ("server", "sent", "shown"),
    [
        ({"env": {"PIN_KEY": "88331199"}}, {"pin": 88331199}, {"pin": "[secret]"}),
        ({"env": {"GITHUB_PAT": "abcd", "clientSecret": "efgh"}}, "abcd efgh", "[secret] [secret]"),
        ({"args": ["-k", "${MY_KEY}"]}, "bad hunter-22", "bad [secret]"),
        ({"args": ["--api-key", "open-sesame"]}, "bad open-sesame", "bad [secret]"),
        ({"args": ["--token=abcd", "--sort-key", "fast"]}, "abcd fast", "[secret] fast"),
        ({"args": ["postgresql://ana:p%40ss@db/shop"]}, "ana p@ss p%40ss", "ana [secret] [secret]"),
        ({"args": ["--header", "Authorization: Bearer abcd"]}, "abcd", "[secret]"),
        ({"env": {"CONN": "Server=shop;Password=abcd"}}, "shop abcd", "shop [secret]"),
        ({"env": {"CONN": "Server=x;Password=my pass word;"}}, "my pass word", "[secret]"),
        ({"env": {"PGPASS": "abcd", "OPENAIKEY": "efgh"}}, "abcd efgh", "[secret] [secret]"),
        ({"args": ["--password", "hunter2"]}, "hunter2", "[secret]"),
        ({"args": ["postgres://u:p#ss/w0rd@h/db"]}, "p#ss/w0rd", "[secret]"),
        ({"args": ["https://ghp_abcdef1234567@h/x"]}, "ghp_abcdef1234567", "[secret]"),
        ({"args": ["--header", "Cookie: a=1; session=abcdefgh"]}, "abcdefgh", "[secret]"),
        ({"env": {"HEADERS": '{"X-Api-Key": "abcd"}'}}, "abcd", "[secret]"),
        ({"command": None, "url": "http://h/?key=a%2Bb+c"}, "at ?key=a%2Bb+c", "at ?key=[secret]"),
    ],
)
def test_a_secret_is_known_by_its_place(monkeypatch, server, sent, shown):
    monkeypatch.setenv("MY_KEY", "hunter-22")
    assert without_secrets(sent, entry(**server).secrets) == shown


def test_settings_are_no_secrets_however_long():
    env = {"SITE": "https://wiki.example.org/team", "JIRA_USERNAME": "ana.lindqvist"}
    env |= {"GIT_AUTHOR_NAME": "Ana Lindqvist", "AUTH_USER": "lindqvist", "KEYBOARD": "dvorak"}
    env |= {"JIRA_PROJECT_KEY": "PROJ", "TOKEN_TTL": "3600", "AUTH_URL": "https://h:80/@me"}
    assert entry(env=env | {"MAX_TOKENS": "1000", "AUTH_ON": "true"}).secrets == []
