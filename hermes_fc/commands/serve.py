"""Serve the model to OpenAI clients. Calls are returned, never run."""

import argparse
import ipaddress
import os
import socket

from hermes_core.errors import UsageError, require_extra
from hermes_core.events import Notice
from hermes_core.files.config import with_config
from hermes_core.settings import Settings
from hermes_core.terminal.console import Console
from hermes_core.terminal.flags import add_flag, add_settings, given_settings
from hermes_fc.server.completer import Completer

_NOT_FOR_SERVING = (
    *("db", "max_depth", "max_result_chars", "only_tools", "max_tools", "read_only", "guard"),
    *("open_with", "extract", "base_url", "api_mode", "fallback"),
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(
        parser, "host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    add_flag(parser, "port", type=int, default=8000, help="its port (default: %(default)s)")
    add_flag(parser, "api_key", help="clients must send this (default: $HERMES_FC_API_KEY)")
    add_settings(parser, leave_out=_NOT_FOR_SERVING)


def run(flags: argparse.Namespace) -> int:
    require_extra("serve", "fastapi", "uvicorn")
    import uvicorn

    from hermes_fc.server.app import create_app

    settings, console = Settings.of(with_config(given_settings(flags))), Console()
    api_key = flags.api_key or os.environ.get("HERMES_FC_API_KEY")
    with _listen(flags.host, flags.port, has_key=bool(api_key)) as listener:
        completer = Completer(settings, console)
        completer.backend.load()
        host, port = listener.getsockname()[:2]
        console(Notice(f"Serving http://{f'[{host}]' if ':' in host else host}:{port}/v1"))
        app = create_app(completer, api_key)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
    return 0


def _listen(host: str, port: int, *, has_key: bool) -> socket.socket:
    """Open the socket. This comes before the model loads, so that a busy port is found at once."""
    if not 0 <= port < 2**16:
        raise UsageError("--port must be from 0 to 65535")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not (has_key or ipaddress.ip_address(address[0]).is_loopback):
            raise UsageError(f"other machines can reach {host}: set --api_key or HERMES_FC_API_KEY")
        return socket.create_server(address, family=family)
    except UnicodeError as error:
        raise UsageError(f"--host {host} is not a name or an address") from error
    except OSError as error:
        raise UsageError(f"cannot listen on {host} port {port}: {error.strerror}") from error
