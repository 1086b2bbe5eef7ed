"""From the start of a process to its answer. Run as a script, this is that process for `Stock`."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib import request as http

import functioncall
from hermes_fc.evaluation.tasks import SUITE

TOOLS = SUITE / "tools.py"


@dataclass(frozen=True, order=True)
class Start:
    seconds: float
    peak_bytes: int
    prompt_tokens: int = 0
    cached_tokens: int = 0


def ours(query: str, *flags: str) -> Start:
    return _run(functioncall.__file__, "--json", "--tools", str(TOOLS), "--query", query, *flags)


def stock(query: str) -> Start:
    return _run(__file__, query)


def llama_server(query: str, command: str) -> Start:
    from peers import LlamaServer

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    agent = functioncall.Agent(tools=TOOLS, backend=LlamaServer(url))
    started = time.perf_counter()
    arguments = [*shlex.split(command), "--port", str(port)]
    server = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with suppress(OSError), http.urlopen(f"{url}/health"):
                break
            time.sleep(0.02)
        agent.run(query)
        seconds = time.perf_counter() - started
    finally:
        server.terminate()
    return Start(seconds, _peak_bytes(server.pid))


def _run(script: str, *arguments: str) -> Start:
    started = time.perf_counter()
    command = [sys.executable, str(Path(script)), *arguments]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout is not None
    usage = json.loads(process.stdout.readline())["usage"]
    seconds = time.perf_counter() - started
    return Start(seconds, _peak_bytes(process.pid), usage["prompt_tokens"], usage["cached_tokens"])


def _peak_bytes(pid: int) -> int:
    return os.wait4(pid, 0)[2].ru_maxrss * 1024  # Linux counts in KiB.


if __name__ == "__main__":
    from peers import Stock

    result = functioncall.Agent(tools=TOOLS, backend=Stock()).run(sys.argv[1])
    print(json.dumps(result.to_dict()), flush=True)
