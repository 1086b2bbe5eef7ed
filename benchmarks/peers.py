"""The two engines as running processes, each behind the settings that reach it."""

import json
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib import request as http

import psutil

from hermes_core.backends import resident
from hermes_core.engine.weights.hub import model_folder

MODEL = "HuggingFaceTB/SmolLM3-3B"
# llama-server learns a call's shape from the template, and the model's own writes none.
_CONTENT = '{%- set content = message.content if message.content is string else "" -%}'
_WITH_CALLS = """
{%- set turn = namespace(text=content) -%}
{%- for call in message.tool_calls or [] -%}
  {%- set given = call.function.arguments -%}
  {%- set turn.text = turn.text + ("\\n" if turn.text else "") + '<tool_call>\\n{"name": "'
      + call.function.name + '", "arguments": ' + (given if given is string else given | tojson)
      + "}\\n</tool_call>" -%}
{%- endfor -%}
{%- set content = "<tool_response>\\n" + content + "\\n</tool_response>"
    if message.role == "tool" else turn.text -%}
"""


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    slots: int

    @property
    def settings(self) -> dict[str, Any]:
        return {"base_url": f"{self.url}/v1", "api_mode": "chat_completions"}

    def share_prefix(self) -> None:
        """Copy the one slot that was used into all, so that none has to compute the prefix."""
        saves = [self._slot(number, "save", f"{number}.bin") for number in range(self.slots)]
        used = max(saves, key=lambda save: save["n_saved"])
        for number in range(self.slots):
            self._slot(number, "restore", used["filename"])

    def _slot(self, number: int, action: str, file: str) -> Any:
        body = json.dumps({"filename": file}).encode()
        with http.urlopen(f"{self.url}/slots/{number}?action={action}", body) as response:
            return json.load(response)


@contextmanager
def llama_server(command: str, slots: int) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        own = (model_folder(MODEL) / "chat_template.jinja").read_text()
        (template := Path(folder, "t.jinja")).write_text(
            own.replace(_CONTENT, _CONTENT + _WITH_CALLS)
        )
        arguments = [
            *shlex.split(command),
            *("--port", str(port), "-np", str(slots), "-c", str(3072 * slots)),
            *("--jinja", "--chat-template-file", str(template), "--slot-save-path", folder),
            *("--chat-template-kwargs", '{"enable_thinking": false}'),
        ]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while process.poll() is None:
                with suppress(OSError), http.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", process.pid, slots)
        finally:
            process.kill()
            process.wait()


@contextmanager
def ours() -> Iterator[dict[str, Any]]:
    """A new process each time, so that it remembers no query."""
    try:
        yield {"model_path": MODEL, "keep_alive": "10m"}
    finally:
        for address in resident.addresses():
            resident.stop(address)


def our_pid() -> int:
    sockets = set(map(str, resident.addresses()))
    processes = psutil.process_iter(["cmdline"])
    return next(p.pid for p in processes if sockets & set(p.info["cmdline"] or []))


def peak_gigabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
