"""The server with many clients, and with clients that leave."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from scripted import query_of
from serving import ask, endless, servers

from hermes_fc.server import app


@pytest.fixture
def serve():
    with servers() as start:
        yield start


def test_health_answers_while_busy_and_a_full_queue_refuses(serve, monkeypatch):
    monkeypatch.setattr(app, "MAX_OPEN_REQUESTS", 1)
    client, _ = serve(endless)
    with ask(client, stream=True):
        health = httpx2.get(str(client.base_url).replace("v1/", "health"))
        assert health.json() == {"status": "ok", "open_requests": 1}
        with pytest.raises(openai.RateLimitError):
            ask(client)


def test_requests_are_answered_together(serve):
    together = threading.Barrier(4, timeout=30)
    client, _ = serve(lambda request: str(together.wait()))
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: ask(client).choices[0].message.content, range(4))
    assert sorted(replies) == list("0123")


def test_32_clients_get_their_own_replies_while_some_leave(serve):
    client, _ = serve(lambda r: endless(r) if query_of(r) == "leave" else f"You are {query_of(r)}.")

    def visit(number):
        messages = [{"role": "user", "content": str(number) if number % 4 else "leave"}]
        with ask(client, messages, stream=True, timeout=60) as stream:
            return "".join(c.choices[0].delta.content or "" for c in itertools.islice(stream, 5))

    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(visit, range(32)))
    assert replies == [f"You are {n}." if n % 4 else "la la la la" for n in range(32)]


def test_a_client_that_gives_up_on_a_plain_reply_frees_the_model(serve):
    client, _ = serve(endless, "Free.")
    with pytest.raises(openai.APITimeoutError):
        ask(client, timeout=0.5)
    assert ask(client, timeout=30).choices[0].message.content == "Free."
