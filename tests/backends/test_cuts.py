"""A server that silently cuts a prompt to fit its context, in the ways that Ollama 0.24 does."""

import json
from http.server import BaseHTTPRequestHandler

import pytest
from api_replies import chat_completions

from functioncall import Agent


@pytest.fixture
def cutting(serve_http):
    """Start a server whose tokens are words. Returns its address, and what each prompt lost."""

    def start(context, *, is_ollama=True, reply_tokens=2):
        lost = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                models = [{"name": "other:latest", "context_length": 1}]
                models += [{"name": "default:latest", "context_length": context}]
                self.answer(json.dumps({"models": models}))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                sizes = [len(message["content"].split()) for message in body["messages"]]
                sent = sum(sizes)
                while sum(sizes) > context and sizes[2:]:
                    del sizes[1]
                read = min(sum(sizes), context)
                lost.append(sent - read)
                usage = {"prompt_tokens": read, "completion_tokens": reply_tokens}
                events = [*chat_completions("Austen."), {"choices": [], "usage": usage}]
                mark = {"system_fingerprint": "fp_ollama"} if is_ollama else {}
                self.answer("".join(f"data: {json.dumps(each | mark)}\n\n" for each in events))

            def answer(self, text):
                self.send_response(200)
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(text.encode())

        return serve_http(Handler), lost

    return start


def agent(url, word="ab", examples=40, **settings):
    bank = [{"query": f"{word} " * 30 + str(n), "answer": "So."} for n in range(examples)]
    return Agent(tools=[], examples=bank, base_url=url, **settings)


def is_refused(result):
    said = any("OLLAMA_CONTEXT_LENGTH" in warning.message for warning in result.warnings)
    assert (result.status, result.answer) == (("error", None) if said else ("done", "Austen."))
    return said


@pytest.mark.parametrize("style", ["turns", "notes"])
def test_ollama_is_refused_exactly_when_it_has_dropped_something(cutting, style):
    outcomes = set()
    for context in [512, *range(1250, 1700, 35)]:
        url, lost = cutting(context, reply_tokens=1)
        refused = is_refused(agent(url, fewshot_style=style).run("Who wrote Emma?"))
        assert refused == (lost[0] > 0), context
        outcomes.add(refused)
    assert outcomes == {True, False}


def test_a_reply_that_pushed_the_prompt_out_of_the_context_is_refused(cutting):
    assert is_refused(agent(cutting(4096, reply_tokens=4000)[0]).run("Who wrote Emma?"))


def test_a_prompt_with_room_is_sent_once(cutting):
    url, lost = cutting(4096)
    assert not is_refused(agent(url).run("Who wrote Emma?"))
    assert lost == [0]


def test_another_server_is_refused_for_a_cut_but_not_for_long_tokens(cutting):
    assert is_refused(agent(cutting(1100, is_ollama=False)[0], "abc").run("Who wrote Emma?"))
    url, lost = cutting(4096, is_ollama=False)
    reader = agent(url, "wherefore")
    assert not any(is_refused(reader.run(f"Who wrote {book}?")) for book in ("Emma", "Sanditon"))
    assert lost == [0, 0, 0]  # Only the first prompt was checked.
