"""Tools from real MCP servers."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from conftest import ROOT
from scripted import Scripted, call, results_at_end

import functioncall
from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.events import Notice
from hermes_fc import evaluate
from hermes_fc.cli import main

COMMAND = [sys.executable, str(ROOT / "tests/support/shop_server.py")]
SHOP = {"command": COMMAND[0], "args": COMMAND[1:], "env": {"SHOP_KEY": "${MY_KEY}"}}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter-22")


def everything_written():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_approval_text_secrets_and_the_end_of_the_server(script, write, capfd):
    write("mcp.json", json.dumps({"mcpServers": {"shop": SHOP, "off": {"disabled": True}}}))
    calls = call("stock", item="nails") + call("restock", item="nails") + call("stock", item=1)
    backend = script(calls + call("misbehave", how="fail"), "Done.")
    assert functioncall.main(["--mcp", "mcp.json", "--json", "--query", "Nails? Fail."]) == 4
    out, err = capfd.readouterr()
    made = json.loads(out)["calls"]
    assert [each["status"] for each in made] == ["ok", "invalid", "invalid", "error"]
    assert made[1]["rule"] == "unconfirmed"
    assert (made[0]["result"]["count"], made[0]["result"]["key"]) == (41, "[secret]")
    assert not psutil.pid_exists(made[0]["result"]["pid"])
    assert "item <|im_end|>" not in backend.render(backend.requests[0])
    assert b"hunter-22" not in everything_written() + (out + err).encode()
    assert "Traceback" not in err


def test_servers_that_fail_in_each_way_leave_the_rest_going():
    mute = {"command": "sleep", "args": ["600"], "startup_timeout_sec": 0.2}
    sulky = SHOP | {"command": "sh", "args": ["-c", "echo bad key $SHOP_KEY >&2"]}
    servers = {"a": SHOP, "b": SHOP | {"tool_timeout_sec": 1}, "gone": {"command": "no-such"}}
    backend, events = (
        Scripted(
            call("a_misbehave", how="die") + call("b_misbehave", how="hang"),
            call("a_stock", item="x") + call("b_stock", item="x"),
            "Done.",
        ),
        [],
    )
    before = set(psutil.Process().children())
    options = {"only_tools": ["stock", "*_misbehave"], "on_event": events.append}
    with Agent(mcp=servers | {"mute": mute, "sulky": sulky}, backend=backend, **options) as agent:
        result = asyncio.run(agent.arun("Go."))
    assert [each.status for each in result.calls] == ["error", "timeout", "error", "ok"]
    assert "server has stopped" in result.calls[0].result
    assert len(backend.requests[0].tools) == 4
    gone, slow, failed = (e.text for e in events if isinstance(e, Notice) and e.is_warning)
    assert ("no-such" in gone, "no answer in 0.2 s" in slow) == (True, True)
    assert failed.endswith("it said: bad key [secret]")
    assert set(psutil.Process().children()) <= before


def test_a_server_over_http_gets_its_headers():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen([*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()])
        shop = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}
    try:
        keyed = {"shop": shop | {"headers": {"Authorization": "Bearer open-sesame"}}}
        backend = Scripted(call("restock", item="nails"), "Done.")
        with Agent(mcp=keyed, backend=backend, allow=["restock"]) as agent:
            assert agent.run("Order nails.").calls[0].result == "ordered"
        with pytest.raises(UsageError, match=r"MCP server shop did not start.*HTTP 401"):
            Agent(mcp={"shop": shop}, backend=backend)
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": []}', 'needs {"mcpServers"'),
        ('{"mcpServers": {"a": {"args": []}}}', "server a: it needs either a command or a url"),
        ('{"servers": {"a": {"command": "${NO_SUCH}"}}}', "set NO_SUCH in the environment"),
    ],
)
def test_a_bad_file_is_refused_by_name(write, capsys, text, cause):
    assert functioncall.main(["--mcp", str(write("mcp.json", text))]) == 2
    assert cause in capsys.readouterr().err


def test_eval_tune_and_doctor_take_it_and_keep_no_secret(script, write, capsys):
    shop = SHOP | {"env": {"SHOP_KEY": "hunter-22"}}
    config = write("mcp.json", json.dumps({"mcpServers": {"shop": shop}}))
    write("t.csv", "query,calls,facts\n" + "".join(f"Item {n}?,stock,41\n" for n in range(6)))
    script(lambda request: "41" if results_at_end(request) else call("stock", item="x"))
    for command in ("eval", "tune"):
        assert main([command, "--data", "t.csv", "--mcp", "mcp.json"]) == 0
    assert "tools: mcp.json" in Path("best.yml").read_text()
    assert Path("eval-results/results.csv").read_text().count(",right,True,") == 6
    assert main(["doctor", "--config", "best.yml", "--base_url", "http://127.0.0.1:1"]) == 0
    assert "MCP server shop: stock, restock (needs approval)" in capsys.readouterr().out
    config.unlink()
    assert b"hunter-22" not in everything_written()


@pytest.mark.parametrize(
    ("args", "old", "new"), [(["shop.py"], "41", "42"), (["-m", "shop"], "Count an", "Count one")]
)
def test_eval_runs_again_after_a_servers_script_or_tools_change(script, write, args, old, new):
    source = Path(COMMAND[1]).read_text()
    write("mcp.json", json.dumps({"shop": {"command": sys.executable, "args": args}}))
    write("t.csv", "query,facts\nNails?,41")
    backend, seen = script(*[call("stock", item="Nails"), "41"] * 2, identity="weights"), []
    for text in (source, source.replace(old, new)):
        write("shop.py", text)
        assert main(["eval", "--data", "t.csv", "--mcp", "mcp.json"]) == 0
        seen.append(backend.render(backend.requests[-1]))
    assert seen[0].count(new) < seen[1].count(new)


def test_a_server_that_crashes_is_quoted_by_its_error_and_its_tools_may_be_allowed():
    crash = "printf 'Error: no module\\n  at main\\nNode.js v20' >&2"
    events, servers = [], {"a": {"command": "sh", "args": ["-c", crash]}}
    options = {"allow": ["restock"], "on_event": events.append, "backend": Scripted("")}
    Agent(tools=[lambda: 1], mcp=servers, **options).close()
    assert events[0].text.endswith("it said: Error: no module")


def test_a_second_ctrl_c_still_waits_for_the_server_to_end():
    agent = Agent(mcp={"shop": SHOP}, backend=Scripted(call("stock", item="x"), "Done."))
    server = psutil.Process(agent.run("Go.").calls[0].result["pid"])
    server.suspend()  # It is now as slow to end as a busy one.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        agent.close()
    assert not server.is_running()


def test_each_task_gets_a_server_that_is_alive_and_that_no_other_has_written_to(script, write):
    write("mcp.json", json.dumps({"mcpServers": {"shop": SHOP}}))
    look = call("stock", item="x")
    replies = [call("misbehave", how="die"), look, look + call("restock", item="x"), look]
    script(*(each for reply in replies for each in (reply, "Done.")))
    tasks = [{"query": "Restock x.", "calls": [{"name": "misbehave"}]}] * 4
    found = evaluate(tasks, tools="mcp.json", allow="restock", in_place=True)
    assert (found.rows[0].verdict, found.harmful) == ("error", 1)
    pids = {row.calls[0].result["pid"] for row in found.rows[1:]}
    assert len(pids) == 3
    assert not any(map(psutil.pid_exists, pids))


def test_a_tool_that_the_file_calls_read_only_needs_no_approval():
    mcp = {"mcpServers": {"shop": SHOP | {"readOnlyTools": ["restock"]}}}
    with Agent(mcp=mcp, backend=Scripted(call("restock", item="nails"), "Done.")) as agent:
        assert [each.status for each in agent.run("Go.").calls] == ["ok"]
