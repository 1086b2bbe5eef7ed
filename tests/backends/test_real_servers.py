"""A few-shot study with `--base_url`, against the real `ollama` and `llama-server` on PATH.

Ollama makes the GGUF file of SmolLM2 135M for both. Install them from conda-forge into an
environment each: Ollama 0.24 crashes on loading a model if llama.cpp's libraries are beside it.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from conftest import ROOT, SMALL_MODEL

from hermes_core.engine.weights import hub
from hermes_fc.cli import main

pytestmark = pytest.mark.reference
ROOMY, TOO_SMALL = 4096, 1024


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, url, environment=None):
    server = psutil.Popen(command, env=environment, stdin=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while not is_ready(url):
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        yield f"{url}/v1"
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def is_ready(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/v1/models", timeout=5):
        return True
    return False


@contextmanager
def ollama(home, context):
    """Yields its address, and the environment in which `ollama` is its client."""
    host = f"127.0.0.1:{free_port()}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": host}
    environment |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(context)}
    with serving([program("ollama"), "serve"], f"http://{host}", environment) as url:
        yield url, environment


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A home in which Ollama has the model `smol`, and that model's GGUF file."""
    client, home = program("ollama"), tmp_path_factory.mktemp("ollama")
    folder = hub.model_folder(SMALL_MODEL)
    hub.fetch_weights(SMALL_MODEL, folder, print)
    shutil.copytree(folder, home / "weights")  # Ollama follows no link out of the folder.
    (home / "Modelfile").write_text("FROM ./weights\nPARAMETER num_thread 1\n")
    with ollama(home, ROOMY) as (_, environment):
        subprocess.run([client, "create", "smol"], cwd=home, env=environment, check=True)
        shown = subprocess.check_output([client, "show", "smol", "--modelfile"], env=environment)
    return home, re.search("^FROM (.+)", shown.decode(), re.M)[1]


@pytest.fixture(params=["ollama", "llama-server"])
def start(request, model):
    """Start the server with a context of so many tokens, and return its address."""
    home, gguf = model

    def started(context):
        if request.param == "ollama":
            return stack.enter_context(ollama(home, context))[0]
        port = free_port()
        command = [program("llama-server"), "--model", gguf, "--host", "127.0.0.1"]
        command += f"--port {port} --ctx-size {context} --parallel 1 --threads 1".split()
        return stack.enter_context(serving(command, f"http://127.0.0.1:{port}"))

    with ExitStack() as stack:
        yield started


def study(url, *flags):
    """The exit code, and the rows of each setting."""
    train = ROOT / "hermes_fc/evaluation/suite/train.yml"
    common = ["--base_url", url, "--model_path=smol", "--data=test", f"--fewshot_file={train}"]
    common += ["--fewshot_style", "notes", "turns", "--fewshot_select=random"]
    code = main(["eval", *common, "--max_new_tokens=60", "--max_depth=1", "--out=out", *flags])
    return code, list(map(json.loads, Path("out/results.jsonl").read_text().splitlines()))


def test_a_study_runs_and_the_server_reads_its_examples(start):
    code, rows = study(start(ROOMY), "--limit=2", "--repeats=2", "--num_fewshot", "0", "2")
    assert (code, len(rows)) == (0, 16)
    assert all(row["verdict"] != "error" and row["usage"]["completion_tokens"] for row in rows)
    assert sorted(len(row["examples"]) for row in rows) == [0] * 8 + [2] * 8
    assert len({tuple(row["examples"]) for row in rows if row["examples"]}) == 2
    bare = {row["task"]: row["usage"] for row in rows if not row["examples"]}
    for row in (row for row in rows if row["examples"]):
        assert row["usage"]["prompt_tokens"] > bare[row["task"]]["prompt_tokens"]


def test_a_context_that_is_too_small_for_the_examples_is_an_error(start):
    url = start(TOO_SMALL)
    code, rows = study(url, "--limit=1", "--num_fewshot", "0", "16")
    assert code == 1
    outcomes = [(len(row["examples"]), row["verdict"] == "error") for row in rows]
    assert sorted(outcomes) == [(0, False), (0, False), (16, True), (16, True)]
    for row in (row for row in rows if row["examples"]):
        assert re.search("OLLAMA_CONTEXT_LENGTH|context size", row["warnings"][-1]["message"])
