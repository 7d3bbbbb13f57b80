"""Take a file from the page into the store."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from unmurk.errors import UnmurkError, explaining
from unmurk.web.store import Store
from unmurk.web.wording import plain


@asynccontextmanager
async def received(request: Request, store: Store, name: str, stored_as: str, most_bytes: int) -> AsyncIterator[Path]:
    """Its copy, which is deleted if the body of the `with` fails. Messages call it `name`."""
    too_large = HTTPException(413, f"{name} is over the limit of {most_bytes / 1e9:g} GB")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    with explaining("store", Path(name)):
        path = store.place_for(stored_as)
    try:
        with explaining("store", path), path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > most_bytes:
                    raise too_large
                file.write(chunk)
        yield path
    except BaseException as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        if isinstance(error, UnmurkError | ClientDisconnect):
            raise UnmurkError(plain(error, {path: name})) from error
        raise
