"""What the page can ask of the studio. Whatever changes the state is followed by a fresh look at it."""

import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from unmurk.errors import UnmurkError
from unmurk.jobs.batch import INPUT_SUFFIXES
from unmurk.settings.files import load_settings, to_toml
from unmurk.web.choices import Choices
from unmurk.web.clips import Clip
from unmurk.web.making import Job, Kind
from unmurk.web.previews import Look, Preview, Previews, table_of
from unmurk.web.store import Facts, safe_stem
from unmurk.web.studio import Studio
from unmurk.web.uploads import received
from unmurk.web.wording import plain

_LARGEST_LUT, _LARGEST_SETTINGS = 100_000_000, 1_000_000  # bytes
Time = Annotated[float, Query(ge=0, allow_inf_nan=False)]


def routes_for(studio: Studio, most_bytes: int) -> FastAPI:
    routes = FastAPI(openapi_url=None)

    @routes.exception_handler(UnmurkError)
    async def refuse(_: Request, error: UnmurkError) -> JSONResponse:
        names = {clip.path: clip.name for clip in list(studio.clips.values())}
        return JSONResponse({"detail": plain(error, names)}, 400)

    @routes.get("/state")
    def state() -> Facts:
        return studio.state() | {"limit": most_bytes, "suffixes": INPUT_SUFFIXES, "defaults": Choices().facts}

    _add_clips(routes, studio, most_bytes)
    _add_previews(routes, studio.previews)
    _add_jobs(routes, studio)
    routes.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return routes


def _add_clips(routes: FastAPI, studio: Studio, most_bytes: int) -> None:
    async def known(id: str) -> Clip:
        if id not in studio.clips:
            raise HTTPException(409, "another tab has removed this clip")
        return studio.clips[id]

    Known = Annotated[Clip, Depends(known)]

    @routes.put("/clips")
    async def open_clip(request: Request, name: str, show: bool = True) -> None:
        suffix = PurePosixPath(name).suffix
        stored_as = "input" + (suffix if suffix[1:].isalnum() and len(suffix) < 9 else "")
        async with received(request, studio.store, name, stored_as, most_bytes) as path:
            await run_in_threadpool(studio.open, Clip(name, path), show=show)

    @routes.delete("/clips/{id}")
    def remove(clip: Known) -> None:
        studio.remove(clip)

    @routes.post("/clips/{id}/show")
    def show(clip: Known) -> None:
        studio.show(clip)

    @routes.post("/clips/{id}/moment")
    def move(clip: Known, at: Time) -> None:
        studio.move(clip, at)

    @routes.patch("/clips/{id}/choices")
    def edit(clip: Known, edits: Annotated[dict[str, Any], Body()]) -> None:
        studio.edit(clip, edits)

    @routes.delete("/clips/{id}/choices")
    def reset(clip: Known) -> None:
        studio.choose(clip, Choices().for_verb(clip.choices.verb))

    @routes.post("/clips/{id}/share")
    def share(clip: Known) -> None:
        studio.share(clip)

    @routes.put("/clips/{id}/lut")
    async def load_lut(request: Request, clip: Known, name: str) -> None:
        async with received(request, studio.store, name, f"{safe_stem(name).name}.cube", _LARGEST_LUT) as path:
            await run_in_threadpool(studio.choose, clip, clip.choices.having(input_lut=path))

    @routes.delete("/clips/{id}/lut")
    def drop_lut(clip: Known) -> None:
        studio.choose(clip, clip.choices.having(input_lut=None))

    @routes.put("/clips/{id}/settings")
    async def load(request: Request, clip: Known, name: str) -> list[str]:
        async with received(request, studio.store, name, "settings.toml", _LARGEST_SETTINGS) as path:
            notes = await run_in_threadpool(studio.load, clip, load_settings(path))
        shutil.rmtree(path.parent)
        return notes

    @routes.get("/clips/{id}/settings")
    def save(clip: Known) -> Response:
        """A LUT is named as lying beside the file."""
        choices, name = clip.choices, quote(f"{safe_stem(clip.name).name}.toml")
        text = to_toml(choices.settings, choices.options, choices.lut and choices.lut.parent)
        headers = {"Content-Disposition": f"attachment; filename*=utf-8''{name}"}
        return Response(text, media_type="application/toml", headers=headers)

    @routes.get("/clips/{id}/poster")
    def poster(clip: Known, at: Time) -> Response:
        return Response(clip.poster(at), media_type="image/jpeg")

    @routes.get("/clips/{id}/thumbnails/{place}")
    def thumbnail(clip: Known, place: int) -> Response:
        if not clip.about or place not in range(clip.thumbnails):
            raise HTTPException(404, "there is no such thumbnail")
        return Response(clip.thumbnail(place), media_type="image/jpeg")

    @routes.post("/clips/{id}/jobs/{kind}")
    def order(clip: Known, kind: Kind, at: Time = 0) -> None:
        studio.order(kind, clip, at if kind == "still" else None)


def _add_previews(routes: FastAPI, previews: Previews) -> None:
    async def known(name: str) -> Preview:
        if not ((shown := previews.shown) and shown.file.name == name):
            raise HTTPException(404, "a newer preview has taken its place")
        return shown

    Known = Annotated[Preview, Depends(known)]

    @routes.get("/previews/{name}")
    def media(preview: Known) -> FileResponse:
        return FileResponse(preview.file)

    @routes.get("/previews/{name}/table")
    def table(preview: Known, look: Annotated[Look, Depends()]) -> Response:
        grade = preview.grade(replace(preview.recipe.settings, **vars(look)))
        return Response(table_of(grade), media_type="application/octet-stream")


def _add_jobs(routes: FastAPI, studio: Studio) -> None:
    queue = studio.queue

    async def known(id: str) -> Job:
        if not (job := next((job for job in queue.jobs if job.id == id), None)):
            raise HTTPException(409, "another tab has removed this job")
        return job

    Known = Annotated[Job, Depends(known)]

    @routes.post("/jobs")
    def order_all() -> list[str]:
        return studio.order_all()

    @routes.delete("/jobs")
    def cancel_all() -> None:
        queue.cancel(*queue.jobs)

    @routes.post("/jobs/{id}/{action}")
    def act(job: Known, action: Literal["cancel", "resume", "remove"]) -> None:
        getattr(queue, action)(job)

    @routes.get("/jobs/{id}/result")
    def result(job: Known) -> FileResponse:
        if not (job.status == "done" and job.output and job.output.is_file()):
            raise HTTPException(404, "that result is no longer in its folder")
        return FileResponse(job.output, filename=job.output.name)
