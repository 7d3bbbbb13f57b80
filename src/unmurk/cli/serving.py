"""The ui verb."""

import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from unmurk.cli.messages import tell
from unmurk.errors import UnmurkError


def ui(
    results: Annotated[Path, typer.Option(description="The folder in which results stay.", readable=False)] = Path(
        "~/unmurk-results"
    ),
    port: Annotated[int, typer.Option(description="0 takes any free one.", ge=0, le=65535)] = 0,
    max_upload: Annotated[float, typer.Option(description="The largest file that the page takes, in GB.", ge=0)] = 8,
    browser: Annotated[bool, typer.Option(description="Open the page in your browser.")] = True,
) -> None:
    """Open a local page on which to try a clip, compare before and after, and restore it."""
    try:
        from unmurk.web.server import serve
    except ModuleNotFoundError as error:
        raise UnmurkError("the page needs FastAPI and uvicorn: install unmurk with its extra, [ui]") from error

    folder = results.expanduser().absolute()
    if folder.exists() and not folder.is_dir():
        raise UnmurkError(f"{results} is not a folder")

    def announce(address: str) -> None:
        typer.echo(address)
        tell(f"the page is at this address until you press Ctrl+C; results stay in {folder}")
        if browser:  # some launchers wait for the page, which is not served until this returns
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(port, round(max_upload * 1e9), folder, announce)
