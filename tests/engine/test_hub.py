"""Getting a model's files from a mirror that serves them by name, and lists nothing."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, hf_hub_download

from hermes_core.backends.resident_process import Resident
from hermes_core.engine.engine import Engine
from hermes_core.engine.weights import hub
from hermes_core.engine.weights.loading import Loader
from hermes_core.errors import RunError, UsageError
from hermes_core.settings import ModelSettings
from prompter import template_file

NAME, OLD, NEW = "acme/heron", "a" * 40, "b" * 40
INDEX = json.dumps({"weight_map": {"a": "1.st", "b": "2.st"}})
SMALL = dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], "{}")


@pytest.fixture
def mirror(serve_http, monkeypatch, tmp_path):
    """A file is its text, or the status with which the mirror answers for it.

    `files` are those of the commit `main`, and `older` has other commits' files.
    """
    state = SimpleNamespace(files=SMALL | {"model.safetensors": "w"}, main=OLD, older={}, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            revision, _, file = self.path.partition("/resolve/")[2].partition("/")
            commit = {"main": state.main, "v1": OLD}.get(revision, revision)
            commits = state.older | {state.main: state.files}
            found = commits.get(commit, {}).get(file, 404)
            body = b"" if isinstance(found, int) else found
            body = body.encode() if isinstance(body, str) else body
            self.send_response(found if isinstance(found, int) else 200)
            self.send_header("Content-Length", str(len(body)))
            if commit not in commits:
                self.send_header("X-Error-Code", "RevisionNotFound")
            elif found == 401:
                self.send_header("X-Error-Code", "RepoNotFound")
            elif body:
                self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
                self.send_header("X-Repo-Commit", commit)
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
def test_a_model_is_fetched_once_and_then_only_its_commit_is_asked_for(mirror, weights, unwanted):
    mirror.files = SMALL | weights | dict.fromkeys(unwanted, "x")
    assert fetch() == ({*SMALL, *weights}, [f"Downloading {NAME} (0.00 GB)"])
    mirror.asked.clear()
    assert (fetch()[1], mirror.asked) == ([], [f"/{NAME}/resolve/main/config.json"])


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
        ({"config.json": 401}, "is private, or .*hf auth login"),
        ({"config.json": 404}, "no model or folder acme/heron"),
        ({"model.safetensors": 404}, "has no weights"),
        ({"model.safetensors.index.json": INDEX, "1.st": "1"}, "lacks 2.st"),
    ],
)
def test_a_failure_names_its_cause(mirror, change, cause):
    mirror.files |= change
    with pytest.raises(UsageError, match=cause):
        fetch()


def push(mirror):
    mirror.older, mirror.main = {OLD: mirror.files}, NEW
    mirror.files = mirror.files | {"model.safetensors": "new"}


def weights(revision=None):
    folder = hub.model_folder(NAME, revision)
    hub.fetch_weights(NAME, folder, lambda _: None)
    return (folder / "model.safetensors").read_text(), hub.commit_of(NAME, folder)


def test_a_model_follows_the_hub_unless_a_revision_is_named(mirror, monkeypatch):
    assert weights() == ("w", OLD)
    push(mirror)
    for is_offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
        assert (weights(), weights(OLD), weights("v1")) == (("new", NEW), ("w", OLD), ("w", OLD))


def test_a_revision_that_is_not_there_is_never_replaced_by_another(mirror, tiny):
    fetch()
    with pytest.raises(UsageError, match="no such commit, tag or branch"):
        weights("v2")
    with pytest.raises(UsageError, match="--revision is for a model on the hub"):
        Engine(ModelSettings(model_path=tiny, revision="v1"), None)


def test_a_gguf_file_follows_the_hub_too(mirror):
    name, mirror.files = f"{NAME}:q4/m.gguf", {"q4/m.gguf": "GGUF"}
    assert hub.commit_of(name, hub.gguf_file(name)) == OLD
    push(mirror)
    assert [hub.commit_of(name, hub.gguf_file(name, each)) for each in (None, "v1")] == [NEW, OLD]


def test_commits_share_neither_results_nor_caches_nor_a_kept_model(mirror, tiny):
    mirror.files = {file.name: file.read_bytes() for file in Path(tiny).iterdir()}
    latest, template = ModelSettings(model_path=NAME), template_file("chatml")
    (resident := Resident())._open(latest, template, None)
    resident._open(latest, template, None)
    push(mirror)
    with pytest.raises(UsageError, match=r"has changed on the hub.*hermes-fc stop"):
        resident._open(latest, template, None)
    caches = []
    for revision, commit in [(None, NEW), ("v1", OLD)]:
        engine = Engine(ModelSettings(model_path=NAME, revision=revision), template)
        assert commit in engine.identity
        hub.fetch_weights(NAME, engine.checkpoint.folder, lambda _: None)
        caches.append(Loader(engine.placement, engine.checkpoint, engine.tokenizer.encode).identity)
    assert caches[0] != caches[1]
