"""--keep_alive, with a real background process on a tiny model."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import psutil
import pytest
from conftest import ROOT
from engines import ECHO, engine, generate, in_its_format

from functioncall import Agent
from hermes_core.backends import open_backend, resident
from hermes_core.backends.resident import ResidentEngine
from hermes_core.errors import RunError, UsageError
from hermes_core.events import ignore
from hermes_core.protocol import Sampling
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings, Settings
from hermes_fc.cli import main
from prompter import template_file


@pytest.fixture(autouse=True)
def nothing_is_left(home):
    yield
    main(["stop"])


def kept(model, keep_alive="1m", **settings):
    chosen = ModelSettings(model_path=model, quant="none", keep_alive=keep_alive, **settings)
    return open_backend(chosen, template_file("chatml"), ignore)


def processes():
    sockets = set(map(str, resident.addresses()))
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if sockets & set(process.info["cmdline"] or [])]


def wait_until_none_is_left():
    deadline = time.monotonic() + 30
    while processes():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_later_runs_of_either_script_use_it_and_never_import_torch(tiny, sql, capsys):
    assert generate(kept(tiny))[0] == generate(engine(tiny))[0]
    (first,) = processes()
    flags = ["--model_path", tiny, "--quant=none", "--chat_template=chatml", "--query=Hi"]
    flags += ["--max_new_tokens=3", "--max_depth=0"]
    for script in ("functioncall.py", "jsonmode.py"):
        command = [sys.executable, "-X", "importtime", ROOT / script, *flags]
        imported = subprocess.run(command, capture_output=True, text=True).stderr
        assert " pydantic\n" in imported
        assert " torch\n" not in imported
    assert len(sql("SELECT id FROM sessions")) == 2
    assert processes() == [first]
    assert main(["stop"]) == main(["stop"]) == 0
    assert capsys.readouterr().out == "Stopped.\nNo model is being kept alive.\n"
    assert not processes()


@pytest.mark.slow
def test_one_that_dies_in_mid_reply_gives_an_error_and_is_replaced(tiny):
    backend = kept(tiny)
    text, _ = generate(backend)
    long = replace(ECHO, sampling=Sampling(8000, temperature=1, seed=0))
    pieces = backend.generate(in_its_format(backend, long))
    (process,) = processes()
    next(pieces)
    process.kill()
    with pytest.raises(RunError, match="background model process ended"):
        list(pieces)
    assert generate(backend)[0] == text


@pytest.mark.slow
def test_one_that_freezes_in_mid_reply_does_not_hold_its_caller(tiny, monkeypatch):
    backend = kept(tiny)
    long = replace(ECHO, sampling=Sampling(8000, temperature=1, seed=0))
    next(pieces := backend.generate(in_its_format(backend, long)))
    processes()[0].send_signal(signal.SIGSTOP)
    monkeypatch.setattr(resident, "_QUIET_SECONDS", 0.2)
    monkeypatch.setattr(resident, "_SILENCE_SECONDS", 1)
    with pytest.raises(RunError, match="froze"):
        list(pieces)


@pytest.mark.slow
def test_a_session_whose_model_was_killed_in_mid_reply_resumes(tiny, sql):
    def kill_once(event):
        if isinstance(event, Usage) and event.completion_tokens and not killed:
            killed.extend(processes())
            killed[0].kill()

    killed, backend = [], kept(tiny)
    options = {"tools": [], "backend": backend, "temperature": 1, "seed": 0}
    first = Agent(**options, on_event=kill_once, max_new_tokens=4000).run("Dialogue.")
    assert (first.status, first.warnings[-1].message) == ("error", resident.GONE)
    second = Agent(**options, max_new_tokens=5).run("Again.", resume=first.session_id)
    assert second.usage.completion_tokens > 0
    queries = sql("SELECT session_id, content FROM messages WHERE role = 'user' AND NOT by_runner")
    assert queries == [(first.session_id, "Dialogue."), (first.session_id, "Again.")]


@pytest.mark.slow
def test_a_stuck_one_and_one_of_other_settings_are_replaced(tiny, monkeypatch):
    kept(tiny)
    (stuck,) = processes()
    stuck.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(resident, "_SILENCE_SECONDS", 3)
    in_use = kept(tiny)
    assert stuck not in processes()
    other = kept(tiny, "1s", draft=False)
    assert generate(in_use)[0] == generate(other)[0]
    assert len(processes()) == 2
    del in_use, other
    gc.collect()
    wait_until_none_is_left()


@pytest.mark.slow
def test_an_error_comes_through_and_leaves_no_process(tmp_path):
    with pytest.raises(UsageError, match=r"has no config\.json"):
        kept(str(tmp_path))
    wait_until_none_is_left()


def test_changed_weights_or_code_get_another_process(tiny, tmp_path, monkeypatch):
    def address():
        return resident.address_for(ModelSettings(model_path=str(tmp_path)), None)

    seen = {address(), address()}
    (tmp_path / "model.safetensors").touch()
    seen.add(address())
    monkeypatch.setattr(resident, "_PACKAGE", ROOT / "hermes_fc")
    assert len({*seen, address()}) == 3


def test_it_is_off_unless_asked_for_and_never_carries_over(tiny):
    assert not isinstance(kept(tiny, None).engine, ResidentEngine)
    assert "keep_alive" not in Settings(keep_alive="5m").for_record()


def test_a_folder_that_others_can_enter_is_refused(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder := tmp_path / f"hermes-fc-{os.getuid()}").mkdir()
    folder.chmod(0o755)
    with pytest.raises(UsageError, match="not yours alone"):
        kept(tiny)


@pytest.mark.parametrize("text", ["soon", "-1", "10 days", "1e9"])
def test_a_time_that_cannot_be_read_is_named(tiny, text, monkeypatch):
    with pytest.raises(UsageError, match="such as 90s"):
        Settings.of({"keep_alive": text})
    monkeypatch.setenv("HERMES_FC_KEEP_ALIVE", text)
    with pytest.raises(UsageError, match="HERMES_FC_KEEP_ALIVE"):
        kept(tiny, None)


def test_a_slow_start_mentions_it_once(tiny, home, monkeypatch):
    monkeypatch.setattr("hermes_core.backends.local._SLOW_START_SECONDS", -1)
    (home / "cache").mkdir(parents=True)
    notices = []
    for _ in range(2):
        open_backend(ModelSettings(model_path=tiny, quant="none"), None, notices.append).load()
    assert sum("--keep_alive" in notice.text for notice in notices) == 1
