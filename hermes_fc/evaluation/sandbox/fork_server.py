"""The child program: a server that forks hosts quickly or, where forks are unsafe, one host."""

import ctypes
import gc
import os
import pickle
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from hermes_core.files.reading import read_text
from hermes_core.tools.execution import end_process_trees
from hermes_core.tools.sources import as_tool
from hermes_core.tools.values import as_json_data
from hermes_fc.evaluation.sandbox.host import defines_a_hook, serve

FORK, PRELOAD = b"F", b"P"
_PR_SET_CHILD_SUBREAPER = 36


def serve_forks(control: socket.socket) -> None:
    """For each socket that arrives, fork a host, or import the libraries that it lists."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the hosts.
    read_text(Path(__file__))  # These two lines only warm up imports, once for all hosts.
    as_json_data(as_tool(defines_a_hook).validate({"code": ""}))
    while True:
        gc.freeze()  # Or a host's garbage collector would copy every page that it inherits.
        order, descriptors, *_ = socket.recv_fds(control, 1, 1)
        if not order:
            return end_process_trees(psutil.Process().children())
        with socket.socket(fileno=descriptors[0]) as connection:
            if order == PRELOAD:
                for name in pickle.load(connection.makefile("rb")):
                    with suppress(Exception):  # The host that needs it will report why.
                        import_module(name)
            elif os.fork() == 0:
                os.setsid()
                try:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    control.close()
                    connection.set_inheritable(False)
                    _reset_after_fork()
                    serve(connection.makefile("rb"), connection.makefile("wb"))
                finally:
                    os.killpg(0, signal.SIGKILL)  # the host, its threads and its children


def _reset_after_fork() -> None:
    """Reseed the random numbers, and adopt any child that detaches, so it can be ended."""
    for name in sys.modules.keys() & {"numpy.random", "torch"}:
        sys.modules[name].seed()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def main(control: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What tools print stays out of the table, and out of the replies.
    if control:
        replies.close()
        serve_forks(socket.socket(fileno=int(control)))
    else:
        serve(sys.stdin.buffer, replies)
        end_process_trees(psutil.Process().children())
    os._exit(0)
