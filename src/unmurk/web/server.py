"""Serve the page to this machine alone."""

import secrets
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from unmurk.errors import UnmurkError
from unmurk.web.app import create_app


def serve(port: int, most_bytes: int, results: Path, announce: Callable[[str], None]) -> None:
    """Until the process is told to stop. `announce` is given the page's address; port 0 is any free one."""
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UnmurkError(f"cannot listen on port {port}: it is in use or not allowed") from error
    with listening:
        port, key = listening.getsockname()[1], secrets.token_urlsafe(16)
        app = create_app(port, key, most_bytes, results)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", proxy_headers=False, timeout_graceful_shutdown=2)
        )
        if hasattr(signal, "SIGHUP"):  # closing the terminal cleans up too
            signal.signal(signal.SIGHUP, server.handle_exit)
        announce(f"http://127.0.0.1:{port}/{key}/")
        server.run([listening])
