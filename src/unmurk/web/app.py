"""The page's routes, and who may use them."""

import mimetypes
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import ClientDisconnect

from unmurk.errors import UnmurkError, explaining
from unmurk.settings import VERBS, Preset, Settings
from unmurk.web.studio import Busy, Facts, Kind, Studio, Upload

# Windows takes them from its registry, which may call scripts plain text. A browser then refuses to run them.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(port: int, key: str, most_bytes: int, results: Path) -> FastAPI:
    """Everything lies under /`key`/, which keeps out the machine's other users."""
    folder = tempfile.TemporaryDirectory(prefix="unmurk-", ignore_cleanup_errors=True)
    studio = Studio(Path(folder.name), results)
    for suffix, kind in _MEDIA_TYPES.items():
        mimetypes.add_type(kind, suffix)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with folder:
            yield
            studio.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.mount(f"/{key}", _routes(studio, most_bytes))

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


def _routes(studio: Studio, most_bytes: int) -> FastAPI:
    routes = FastAPI(openapi_url=None)

    async def current(clip: str) -> Upload:
        if not studio.upload or studio.upload.id != clip:
            raise HTTPException(409, "another tab has opened a different clip")
        return studio.upload

    Current = Annotated[Upload, Depends(current)]

    @routes.get("/state")
    async def state() -> Facts:
        busy = studio.busy  # first, so that a run which ends meanwhile is among the results
        return {
            "preset": Settings.preset,
            "strength": Settings.strength,
            "limit": most_bytes,
            "clip": studio.state(),
            "busy": busy,
            "folder": str(studio.results).encode(errors="replace").decode(),
            "results": [run.facts for run in studio.finished().values()],
        }

    @routes.exception_handler(Busy)
    async def refuse(_: Request, error: Busy) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 409)

    @routes.put("/clips", status_code=204)
    async def receive(request: Request, name: str, content_length: Annotated[int, Header()]) -> None:
        too_large = HTTPException(413, f"{name} is over the limit of {most_bytes / 1e9:g} GB")
        if content_length > most_bytes:
            raise too_large
        studio.check_idle()
        upload = studio.place_for(name)
        try:
            with explaining("store", upload.path), upload.path.open("wb") as file:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > most_bytes:
                        raise too_large
                    file.write(chunk)
            await run_in_threadpool(studio.inspect, upload)
            studio.adopt(upload)
        except Busy:
            raise
        except (UnmurkError, ClientDisconnect) as error:
            raise HTTPException(400, upload.in_own_words(error)) from error
        finally:
            if studio.upload is not upload:
                shutil.rmtree(upload.path.parent, ignore_errors=True)

    @routes.post("/clips/{clip}/{kind}", status_code=204)
    async def start(
        upload: Current,
        kind: Kind,
        verb: Annotated[Literal["dark", "water", "deflicker"], Body()],
        preset: Annotated[Preset, Body()],
        strength: Annotated[float, Body(ge=0, le=1)],
    ) -> None:
        studio.start(upload, kind, VERBS[verb](preset=preset, strength=strength))

    @routes.delete("/clips/{clip}/{kind}", status_code=204)
    async def discard(upload: Current, kind: Kind) -> None:
        studio.discard(upload, kind)

    @routes.get("/clips/{clip}/preview")
    async def send_preview(upload: Current) -> FileResponse:
        if not ((work := upload.works.get("preview")) and work.file):
            raise HTTPException(404, "there is no preview yet")
        return FileResponse(work.file)

    @routes.get("/results/{result}")
    async def send_result(result: str) -> FileResponse:
        if not ((run := studio.finished().get(result)) and run.file and run.file.is_file()):
            raise HTTPException(404, "that result is no longer in its folder")
        return FileResponse(run.file, filename=run.file.name)

    routes.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return routes
