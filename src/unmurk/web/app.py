"""The page's server, and who may use it."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.middleware.base import RequestResponseEndpoint

from unmurk.web.routes import routes_for
from unmurk.web.studio import Studio

# Windows takes them from its registry, which may call scripts plain text. A browser then refuses to run them.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_OLD_ADDRESS = (
    "unmurk was started again, and has a new address: use the tab that it opened, or the address that it printed. "
    "Your results are in their folder, and the queue carries on."
)


def create_app(port: int, key: str, most_bytes: int, results: Path) -> FastAPI:
    """Everything lies under /`key`/, which keeps out the machine's other users."""
    studio = Studio(results)
    for suffix, kind in _MEDIA_TYPES.items():
        mimetypes.add_type(kind, suffix)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            studio.start()
            yield
        finally:
            studio.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.mount(f"/{key}", routes_for(studio, most_bytes))

    @app.exception_handler(404)
    async def from_another_start(_: Request, __: Exception) -> Response:
        return PlainTextResponse(_OLD_ADDRESS, 404)

    @app.middleware("http")
    async def only_its_own_page(request: Request, proceed: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host")
        own_host = host in (f"127.0.0.1:{port}", f"localhost:{port}")
        if not own_host or request.headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"detail": "unmurk answers only its own page"}, 403)
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    return app
