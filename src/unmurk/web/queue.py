"""Jobs, done in turn whether or not a tab is open. Those that are unfinished outlive the server."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import RLock

from unmurk.errors import UnmurkError
from unmurk.jobs.workspace import folder_for
from unmurk.settings import Settings
from unmurk.web.choices import Choices
from unmurk.web.clips import Clip
from unmurk.web.device import on_a_device
from unmurk.web.making import Job, Status
from unmurk.web.progress import Progress
from unmurk.web.store import Facts, Store

_text = lru_cache(Choices.text)  # the whole queue is written at each step, and most of its jobs share their choices


class Queue:
    def __init__(self, store: Store, results: Path) -> None:
        self._store, self._results, self._lock, self._closing = store, results, RLock(), False
        # A run takes every core, but a still should not wait for hours of them.
        self._long, self._short = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        try:
            clips: dict[str, Clip] = {}
            self.jobs = [self._read(stored, clips) for stored in store.read().get("jobs", [])]
        except (ValueError, KeyError, TypeError) as error:
            raise UnmurkError(f"{store.file} is damaged: delete it to start with an empty queue") from error
        self.jobs = [job for job in self.jobs if job.clip.path.exists()]

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs if job.status != "done"]

    def start(self) -> None:
        for job in self.jobs:
            if job.status == "waiting":
                self._submit(job)

    def add(self, *jobs: Job) -> None:
        """Asking twice is asking once, unless the result has left its folder."""
        with self._lock:
            for job in jobs:
                same = next((other for other in self.jobs if other.is_like(job)), None)
                if same and (same.status != "done" or (same.output and same.output.exists())):
                    self._wake(same)
                else:
                    self.jobs = [*(other for other in self.jobs if other is not same), job]
                    self._submit(job)
            self._save()

    def resume(self, job: Job) -> None:
        with self._lock:
            self._wake(job)
            self._save()

    def cancel(self, *jobs: Job) -> None:
        """Its work so far is kept. One that is too near its end to stop is done all the same."""
        with self._lock:
            for job in jobs:
                if job.status in ("waiting", "working"):
                    job.status = "cancelled"
                    job.progress.stopping.set()
            self._save()

    def remove(self, job: Job) -> None:
        """From the list, with its unfinished work. A result stays in its folder."""
        with self._lock:
            if job.status in ("waiting", "working"):
                raise UnmurkError(f"{job.clip.name} is in the queue: cancel it first")
            self.jobs = [other for other in self.jobs if other is not job]
            self._save()
            if job.output and job.status != "done":  # in its turn, since the run may still be stopping
                self._long.submit(shutil.rmtree, folder_for(job.output), ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            self._closing = True
            for job in self.jobs:
                job.progress.stopping.set()
        self._long.shutdown()
        self._short.shutdown()

    def _wake(self, job: Job) -> None:
        if job.status in ("cancelled", "failed"):
            job.status, job.problem, job.progress = "waiting", None, Progress(job.progress.expected)
            self._submit(job)

    def _submit(self, job: Job) -> None:
        (self._long if job.kind == "restore" else self._short).submit(self._take_turn, job, job.progress)

    def _take_turn(self, job: Job, turn: Progress) -> None:
        if job.kind != "restore":  # it must not keep the queue from the device
            return self._do(job, replace(job.choices.to_run, device="cpu"), turn)
        with on_a_device(job.choices.to_run, wait=True) as settings:
            return self._do(job, settings, turn)

    def _do(self, job: Job, settings: Settings, turn: Progress) -> None:
        with self._lock:
            if turn.stopping.is_set() or self._closing or job.status != "waiting":
                return
            job.status = "working"
            job.progress = progress = Progress(turn.expected, turn.stopping)  # whose clock starts now
        status: Status = "done"
        try:
            job.choose_output(self._results, {other.output for other in self.unfinished})
            self._save()
            job.run(settings, progress)
        except Exception as error:
            if turn.stopping.is_set():
                return
            status, job.problem = "failed", job.in_own_words(error)
        with self._lock:
            job.status = status
            self._save()

    def _save(self) -> None:
        # On a full disk the job fails by itself, and says so; Cancel and Remove must still work.
        with self._lock, suppress(UnmurkError):
            self._store.write({"jobs": list(map(self._written, self.unfinished))})

    def _written(self, job: Job) -> Facts:
        clip, folder = job.clip, self._store.folder
        return {
            "kind": job.kind,
            "status": "waiting" if job.status == "working" else job.status,
            "problem": job.problem,
            "name": clip.name,
            "copy": clip.path.relative_to(folder).as_posix(),
            "settings": _text(job.choices, folder),
            "at": job.at,
            "output": job.output and job.output.relative_to(self._results).as_posix(),
        }

    def _read(self, stored: Facts, clips: dict[str, Clip]) -> Job:
        choices = Choices.parse(stored["settings"], self._store.folder)
        clip = Clip(stored["name"], self._store.folder / stored["copy"], choices, verb_is_chosen=True)
        clip = clips.setdefault(stored["copy"], clip)
        output = stored["output"] and self._results / stored["output"]
        return Job(stored["kind"], clip, choices, stored["at"], stored["status"], output, stored["problem"])
