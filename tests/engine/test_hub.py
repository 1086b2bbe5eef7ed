"""Getting a model's files from a mirror that serves them by name, and lists nothing."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, hf_hub_download

from hermes_core.engine.weights import hub
from hermes_core.errors import RunError, UsageError

NAME = "acme/heron"
INDEX = json.dumps({"weight_map": {"a": "1.st", "b": "2.st"}})
SMALL = dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], "{}")


@pytest.fixture
def mirror(serve_http, monkeypatch, tmp_path):
    """A file is its text, or the status with which the mirror answers for it."""
    state = SimpleNamespace(files=SMALL | {"model.safetensors": "w"}, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            found = state.files.get(self.path.partition("/resolve/")[2].partition("/")[2], 404)
            body = b"" if isinstance(found, int) else found.encode()
            self.send_response(found if isinstance(found, int) else 200)
            self.send_header("Content-Length", str(len(body)))
            if body:
                self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
                self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    url = serve_http(Handler)
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    address = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return state


def fetch():
    """The names of the model's files, and what the user was told."""
    folder, told = hub.model_folder(NAME), []
    hub.fetch_weights(NAME, folder, told.append)
    return {file.name for file in folder.iterdir()}, told


@pytest.mark.parametrize(
    ("weights", "unwanted"),
    [
        ({"model.safetensors.index.json": INDEX, "1.st": "1", "2.st": "2"}, ["pytorch_model.bin"]),
        ({"pytorch_model.bin.index.json": INDEX, "1.st": "1", "2.st": "2"}, []),
        ({"pytorch_model.bin": "w"}, ["optimizer.bin"]),
    ],
)
def test_a_model_is_fetched_once_and_then_needs_no_hub(mirror, weights, unwanted):
    mirror.files = SMALL | weights | dict.fromkeys(unwanted, "x")
    assert fetch() == ({*SMALL, *weights}, [f"Downloading {NAME} (0.00 GB)"])
    mirror.asked.clear()
    assert (fetch()[1], mirror.asked) == ([], [])


@pytest.mark.parametrize("lost", ["chat_template.jinja", "generation_config.json", "2.st"])
def test_a_download_that_stopped_is_finished_by_the_next_run(mirror, lost):
    whole = SMALL | {"chat_template.jinja": "t", "generation_config.json": "{}"}
    whole |= {"model.safetensors.index.json": INDEX, "1.st": "1", "2.st": "2"}
    mirror.files = whole | {lost: 400}
    with pytest.raises(RunError, match=f"cannot download {lost}"):
        fetch()
    mirror.files = whole
    assert fetch()[0] == set(whole)


def test_a_template_that_another_program_left_out_is_fetched(mirror):
    for file in mirror.files:
        hf_hub_download(NAME, file)
    mirror.files["chat_template.jinja"] = "t"
    assert (hub.model_folder(NAME) / "chat_template.jinja").exists()


def test_what_another_program_fetched_runs_offline(mirror, monkeypatch):
    for file in mirror.files:
        hf_hub_download(NAME, file)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch() == (set(mirror.files), [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config.json": 403}, r"refused access to config.json of acme/heron \(HTTP 403\)"),
        ({"model.safetensors": 403}, "refused access to model.safetensors"),
        ({"config.json": 404}, "no model or folder acme/heron"),
        ({"model.safetensors": 404}, "has no weights"),
        ({"model.safetensors.index.json": INDEX, "1.st": "1"}, "lacks 2.st"),
    ],
)
def test_a_failure_names_its_cause(mirror, change, cause):
    mirror.files |= change
    with pytest.raises(UsageError, match=cause):
        fetch()
