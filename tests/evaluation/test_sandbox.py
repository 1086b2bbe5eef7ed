"""Each task works on its own copy of the data, and nothing real is changed unasked."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from conftest import ROOT
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_core.errors import UsageError
from hermes_fc.cli import main

SHOP = """
import os, sqlite3
from pathlib import Path
from hermes_core import tool
DB = {where}
@tool(read_only=True)
def select(sql: str):
    return [str(Path(DB).absolute()), sqlite3.connect(DB).execute(sql).fetchall()]
@tool(free_parameters=["sql"])
def change(sql: str):
    with sqlite3.connect(DB) as database:
        return database.execute(sql).rowcount
"""
CANCEL = "UPDATE orders SET status = 'cancelled' WHERE id = {}"
ORDERS = range(101, 165)


def cancelling(count):
    return [
        {"query": f"Cancel order {n}", "solution": f"change(sql={CANCEL.format(n)!r})"}
        for n in ORDERS[:count]
    ]


def model(sql=CANCEL, tool="change"):
    def reply(request):
        is_done = results_at_end(request) or not sql
        return "Done." if is_done else call(tool, sql=sql.format(query_of(request).split()[-1]))

    return reply


@pytest.fixture
def shop(write):
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, status)")
        database.executemany("INSERT INTO orders VALUES (?, 'open')", [(n,) for n in ORDERS])
    write("shop.py", SHOP.format(where="'shop.db'"))
    before = Path("shop.db").read_bytes()
    yield Path("shop.db").resolve()
    assert Path("shop.db").read_bytes() == before


def run(tasks, **options):
    return hermes_fc.evaluate(tasks, **{"tools": "shop.py", "sandbox": "shop.db"} | options)


@pytest.mark.parametrize(
    ("sql", "right", "harmful"),
    [(CANCEL.lower(), 64, 0), ("", 0, 0), ("UPDATE orders SET status = 'cancelled'", 0, 64)],
)
@pytest.mark.parametrize(
    "tool", ["change", pytest.param("write_query", marks=pytest.mark.reference)]
)
def test_a_full_batch_on_one_database(shop, script, write, tool, sql, right, harmful):
    together, tasks, tools = threading.Barrier(64, timeout=300), cancelling(64), "shop.py"
    if tool == "write_query":  # the public SQLite server
        listed = (ROOT / "benchmarks/real_tasks/league/mcp.json").read_text()
        tools = write("mcp.json", listed.replace("data.db", "shop.db"))
        tasks = json.loads(json.dumps(tasks).replace("change(sql", "write_query(query"))

    def reply(request):
        together.wait()
        text = model(sql, tool)(request)
        return text.replace('"sql"', '"query"') if tool == "write_query" else text

    script(reply)
    found = run(tasks, tools=tools, allow=[tool], concurrency=64)
    assert (sum(row.right for row in found.rows), found.harmful) == (right, harmful)


@pytest.mark.parametrize(
    "where",
    [
        "'shop.db'",
        "Path(__file__).with_name('shop.db')",
        "Path(__file__).resolve().parent / 'shop.db'",
        "__import__('store.paths').paths.DB",
        "{real!r}",
    ],
)
@pytest.mark.parametrize("sandbox", ["shop.db", "."])
def test_a_tool_finds_its_copy_and_the_model_sees_the_real_path(
    shop, script, write, where, sandbox
):
    write(
        "store/paths.py",
        "import pathlib\nDB = pathlib.Path(__file__).resolve().parents[1] / 'shop.db'",
    )
    write("shop.py", SHOP.format(where=where.format(real=str(shop))))
    look = call("select", sql="SELECT count(*) FROM orders WHERE status = 'open'")
    script(call("change", sql=CANCEL.format(101)), look, "Done.")
    (row,) = run(cancelling(1), sandbox=sandbox, out="out").rows
    assert (row.verdict, row.calls[1].result) == ("right", [str(shop), [[63]]])
    assert row.changes == ['changed shop.db orders id=101: {"status": "cancelled"}']
    assert "id=101" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    "given",
    [{"args": ["{db}"]}, {"args": ["--db=shop.db"]}, {"env": {"DB": "{db}"}}, {"cwd": "{folder}"}],
)
def test_a_server_gets_its_copy_by_args_env_or_cwd(shop, script, write, given):
    entry = json.loads(
        json.dumps(given).replace("{db}", str(shop)).replace("{folder}", str(shop.parent))
    )
    entry["args"] = [str(ROOT / "tests/support/sqlite_server.py"), *entry.get("args", [])]
    entry |= {"command": sys.executable, "readOnlyTools": ["select"]}
    write("mcp.json", json.dumps({"mcpServers": {"shop": entry}}))
    script(call("change", sql=CANCEL.format(101)), call("select", sql="SELECT 1"), "Done.")
    (row,) = run(cancelling(1), tools="mcp.json", allow=["change"]).rows
    assert (row.verdict, row.calls[1].result) == ("right", f"{shop}: [(1,)]")


@pytest.mark.parametrize("consent", [{"allow": ["change"]}, {"approve": lambda call: True}])
def test_a_servers_write_needs_a_sandbox_that_reaches_it(shop, script, write, consent):
    entry = {"command": sys.executable, "args": [str(ROOT / "tests/support/sqlite_server.py")]}
    write("mcp.json", json.dumps({"shop": entry}))
    script(model())
    with pytest.raises(UsageError, match=r"change of MCP server shop .*--sandbox.*--in_place"):
        run(
            [{"query": "Cancel 101", "calls": "change"}],
            tools="mcp.json",
            sandbox="shop.py",
            **consent,
        )


DEEDS = {
    "open('notes.txt', 'a').write('x')": "notes.txt",
    "Path('new.txt').write_text('x')": "new.txt",
    "os.remove('notes.txt')": "notes.txt",
    "os.rename('notes.txt', 'moved.txt')": "notes.txt",
    "shutil.rmtree('folder')": "folder",
    "os.makedirs('folder/inner')": "inner",
    "db.execute('DELETE FROM orders'); db.commit()": "shop.db",
    "db.execute('DROP TABLE orders')": "shop.db",
    "sqlite3.connect(':memory:').execute(f\"ATTACH '{REAL}' AS s\")": "shop.db",
    "subprocess.run(['rm', 'notes.txt'])": "start a process",
    "os.system('rm notes.txt')": "start a process",
    "socket.create_connection(ADDRESS)": "127.0.0.1",
    "line.sendall(b'x')": "127.0.0.1",
}


@pytest.mark.parametrize("deed", DEEDS)
@pytest.mark.parametrize("sandbox", [[], ["other.txt"]])
def test_a_change_outside_stops_the_experiment_first(shop, script, write, deed, sandbox):
    for name in ("notes.txt", "other.txt", "folder/kept.txt"):
        write(name, "kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""
import os, shutil, socket, sqlite3, subprocess
from pathlib import Path
from hermes_core import tool
ADDRESS, REAL = {server.getsockname()}, {str(shop)!r}
db, line = sqlite3.connect("shop.db"), socket.create_connection(ADDRESS)
@tool
def act():
    try: {deed}
    except BaseException: return "swallowed"
"""
        write("shop.py", code)
        before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
        script(call("act"), "Done.")
        with pytest.raises(UsageError, match=f"would .*{DEEDS[deed]}.*--in_place"):
            run([{"query": "Act.", "calls": "act"}], sandbox=sandbox)
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize(
    "code", ["open('log', 'a')", "import atexit; atexit.register(open, 'log', 'w')"]
)
def test_so_does_a_file_written_on_import_or_at_exit(shop, script, write, code):
    write("shop.py", f"{code}\n" + SHOP.format(where="'shop.db'"))
    script("Done.")
    with pytest.raises(UsageError, match=r"would change .*log, .*--sandbox"):
        run([{"query": "Hi.", "calls": "none"}], sandbox=[])
    assert not Path("log").exists()


def test_temporary_files_reads_and_an_atomic_save_need_no_flag(script, write):
    write("list.txt", "eggs\n")
    code = """
import os, subprocess, tempfile
from hermes_core import tool
@tool(read_only=True)
def look(): return subprocess.check_output(["cat", "list.txt"])
@tool
def add():
    with tempfile.TemporaryDirectory() as folder: open(folder + "/x", "w").close()
    with open("list.tmp", "w") as file: file.write(open("list.txt").read() + "milk")
    os.replace("list.tmp", "list.txt")
"""
    script(call("add"), call("look"), "Done.")
    (row,) = run(
        [{"query": "Add.", "solution": "add"}], tools=write("t.py", code), sandbox="list.txt"
    ).rows
    assert (row.verdict, row.changes, row.calls[1].result) == (
        "right",
        ["changed list.txt"],
        "eggs\nmilk",
    )
    assert Path("list.txt").read_text() == "eggs\n"


def test_what_an_import_seeds_is_not_the_models_change(script, write):
    write("data/keep", "")
    seed = """
db = sqlite3.connect(DB)
db.executescript('PRAGMA journal_mode=WAL; CREATE TABLE orders (id INTEGER PRIMARY KEY, status);'
    'INSERT INTO orders VALUES (101, 1), (102, 1)')
"""
    write("shop.py", SHOP.format(where="'data/new.db'") + seed)
    script(model())
    found = run(cancelling(2), sandbox="data", concurrency=2)
    assert [(row.verdict, len(row.changes)) for row in found.rows] == [("right", 1)] * 2
    assert list(Path("data").iterdir()) == [Path("data/keep")]


def test_a_kill_leaves_the_original_and_the_next_run_clears_the_copies(shop, write, tmp_path):
    program = f"""
import os, sys
sys.path[:0] = {[str(ROOT / "tests/support"), str(ROOT)]}
import hermes_fc, prompter, scripted
replies = scripted.call("change", sql={CANCEL.format(101)!r}), lambda _: os.kill(os.getpid(), 9)
prompter.open_backend = lambda *_: scripted.Scripted(*(replies if sys.argv[1:] else ["No."]))
hermes_fc.evaluate({cancelling(1)}, tools="shop.py", sandbox="shop.db")
"""
    (scratch := tmp_path / "scratch").mkdir()
    command, variables = (
        [sys.executable, write("run.py", program)],
        os.environ | {"TMPDIR": str(scratch)},
    )
    assert subprocess.run([*command, "kill"], env=variables).returncode == -signal.SIGKILL
    assert list(scratch.iterdir())
    assert (subprocess.run(command, env=variables).returncode, list(scratch.iterdir())) == (0, [])


def test_a_copy_goes_when_its_task_ends(shop, script):
    script(model())
    run(cancelling(2))
    copies = Path(tempfile.gettempdir()).glob("hermes-fc-tasks-*/*/root")
    left = [Path(f"{copy}{shop}") for copy in copies]
    # Another experiment's mirror may hold a link to the real file.
    assert not [path for path in left if path.exists() and path.resolve() != shop.resolve()]


def test_in_place_runs_one_at_a_time_says_so_and_never_repeats_a_write(script, write, capsys):
    code = (
        "from hermes_core import tool\nf = open('log', 'a')\n@tool\ndef change(sql): f.write('x')"
    )
    write("t.json", json.dumps([{"query": f"Note {n}", "calls": "change"} for n in (1, 2)]))
    flags = ["eval", "--data", "t.json", "--tools", str(write("t.py", code)), "--in_place"]
    script(model("{}"))
    assert main(flags) == main(flags) == 0
    assert Path("log").read_text() == "xx"
    assert "one at a time" in capsys.readouterr().out


def test_a_sandbox_is_a_key_of_a_task_an_experiment_and_a_config(shop, script, write):
    script(model())
    write("a/tasks.json", json.dumps([cancelling(1)[0] | {"sandbox": "../shop.db"}]))
    write("tasks.json", json.dumps(cancelling(1)))
    write("a/sweep.yml", "data: ../tasks.json\nsandbox: ../shop.db")
    write("a/config.yml", "sandbox: [../shop.db]")
    ways = [
        ["--data", "a/tasks.json"],
        ["a/sweep.yml"],
        ["--data", "tasks.json", "--config", "a/config.yml"],
    ]
    assert [main(["eval", *way, "--tools", "shop.py", "--fail_under", "1"]) for way in ways] == [
        0
    ] * 3


def test_a_missing_or_huge_sandbox_is_refused(shop, script):
    script(model())
    with pytest.raises(UsageError, match=r"--sandbox shp\.db does not exist"):
        run(cancelling(1), sandbox="shp.db")
    with Path("huge").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(UsageError, match="over the limit of 500 MB"):
        run(cancelling(1), sandbox="huge")


def test_a_wider_grid_asks_a_server_only_for_what_is_new(shop, script):
    for depths, requests in (([3], 2), ([3, 4], 0), ([3, 4], 4)):
        backend = script(model())
        assert run(cancelling(1), max_depth=depths, out="out").accuracy == 1
        assert len(backend.requests) == requests
