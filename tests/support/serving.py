"""Our server on loopback, over a scripted model."""

import itertools
import socket
import threading
import time
from contextlib import contextmanager

import openai
import uvicorn
from scripted import Scripted

from hermes_core.events import ignore
from hermes_core.settings import Settings
from hermes_fc.server import app
from hermes_fc.server.completer import Completer

HELLO = [{"role": "user", "content": "Hello"}]


@contextmanager
def servers():
    running = []

    def start(*replies, key=None, **settings):
        backend = Scripted(*replies)
        application = app.create_app(Completer(Settings(**settings), ignore, backend), key)
        server = uvicorn.Server(uvicorn.Config(application, log_level="warning"))
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        running.append((server, thread))
        return openai.OpenAI(base_url=url, api_key="secret", max_retries=0), backend

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join(10)


def ask(client, messages=HELLO, **options):
    return client.chat.completions.create(model="any", messages=messages, **options)


def endless(request):
    for _ in itertools.count():
        time.sleep(0.002)
        yield "la "
