import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from fake_yahoo import FakeYahoo
from scripted import Scripted

import prompter

if not shutil.which("nvidia-smi"):  # Triton reads this when it is first imported.
    os.environ["TRITON_INTERPRET"] = "1"

if (
    "PYTEST_XDIST_WORKER" in os.environ
):  # Workers that each used every core would starve each other.
    os.environ["OMP_NUM_THREADS"] = "1"

ROOT = Path(__file__).parent.parent
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has its own record, caches and working folder."""
    monkeypatch.setenv("HERMES_FC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for key in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "HERMES_FC_API_KEY", "HERMES_FC_KEEP_ALIVE"):
        monkeypatch.delenv(key, raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts its background jobs with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def script(monkeypatch):
    """Give the commands a scripted model in place of a real one."""

    def install(*replies, **options):
        backend = Scripted(*replies, **options)
        monkeypatch.setattr(prompter, "open_backend", lambda *_: backend)
        return backend

    return install


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tiny_llama import save_tiny_llama

    return save_tiny_llama(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr("hermes_core.engine.quant.kernels.has_bfloat16", lambda: False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)


@pytest.fixture
def sql(home):
    def rows(query):
        with closing(sqlite3.connect(home / "sessions.db")) as db, db:
            return db.execute(query).fetchall()

    return rows


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def yahoo(monkeypatch, tmp_path_factory):
    import yfinance
    from yfinance.data import SingletonMeta, YfData

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yahoo")))
    YfData.cache_get.cache_clear()
    SingletonMeta._instances.clear()
    fake = FakeYahoo()
    fake.install(monkeypatch.setattr)
    return fake


@pytest.fixture
def serve_http():
    """Start a handler class on loopback, and return its address."""
    servers = []

    def start(handler):
        handler.log_message = lambda *_: None
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
