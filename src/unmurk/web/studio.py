"""The page's one state: its clips, the one that is shown, and the queue. A tab holds nothing but a copy of it."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import RLock

from unmurk.errors import UnmurkError
from unmurk.settings import Settings
from unmurk.settings.files import Saved
from unmurk.web.choices import Choices
from unmurk.web.clips import Clip
from unmurk.web.making import Job, Kind
from unmurk.web.previews import Previews
from unmurk.web.progress import Progress
from unmurk.web.queue import Queue
from unmurk.web.store import Facts, Store


class Studio:
    def __init__(self, results: Path) -> None:
        self.results, self.store, self._lock = results, Store(results), RLock()
        try:
            self.queue = Queue(self.store, results)
        except UnmurkError:
            self.store.close(spent=False)
            raise
        self.store.keep_only(_files_of(self.queue.jobs))
        self.clips = {job.clip.id: job.clip for job in self.queue.jobs}
        self.current: Clip | None = None
        self.temporary = tempfile.TemporaryDirectory(prefix="unmurk-", ignore_cleanup_errors=True)
        self.previews = Previews(Path(self.temporary.name))

    def state(self) -> Facts:
        with self._lock:
            return {
                "folder": str(self.results).encode(errors="replace").decode(),
                "clips": list(map(_listed, self.clips.values())),
                "clip": self.current and self._shown(self.current),
                "jobs": [job.facts for job in self.queue.jobs],
            }

    def open(self, clip: Clip, *, show: bool) -> None:
        clip.survey(clip.choices)
        with self._lock:
            self.clips[clip.id] = clip
            if show or not self.current:
                self.show(clip)

    def show(self, clip: Clip) -> None:
        """It makes a preview that failed again."""
        with self._lock:
            self.choose(clip, clip.choices)
            self.current = clip
            self.previews.want(clip, again=True)

    def choose(self, clip: Clip, choices: Choices) -> None:
        with self._lock:
            shown = self.previews.shown if clip is self.current else None
            if shown and choices.settings.white != clip.choices.settings.white and choices.verb == clip.choices.verb:
                shown.grade(choices.to_run)  # a place that cannot be white is refused
            clip.survey(choices)
            self.previews.want(self.current)

    def edit(self, clip: Clip, edits: Facts) -> None:
        with self._lock:
            self.choose(clip, clip.choices.edited(edits))
            clip.verb_is_chosen |= "verb" in edits

    def load(self, clip: Clip, saved: Saved) -> list[str]:
        """What to tell the user."""
        with self._lock:
            choices, notes = clip.choices.loading(saved)
            clip.verb_is_chosen |= type(saved.settings) is not Settings
            self.choose(clip, choices)
            return notes

    def move(self, clip: Clip, time: float) -> None:
        with self._lock:
            clip.at = clip.time_of(clip.frame_at(time))
            self.previews.want(self.current)

    def share(self, clip: Clip) -> None:
        """Give every clip this one's choices. A white point is a place in one clip, so each keeps its own."""
        with self._lock:
            for other in self.clips.values():
                lut = None if other.footage.hdr else clip.choices.lut  # HDR is converted without one
                other.choices = clip.choices.having(white=other.choices.settings.white, input_lut=lut)
                other.verb_is_chosen = True

    def order(self, kind: Kind, clip: Clip, at: float | None = None) -> None:
        with self._lock:
            if kind != "still" and clip.choices.changes_nothing:
                raise UnmurkError(f"nothing is chosen for {clip.name}, so it would stay as it is")
            self.queue.add(self._job(kind, clip, at and clip.time_of(clip.frame_at(at))))

    def order_all(self) -> list[str]:
        """The names of those that need nothing."""
        with self._lock:
            needy = (clip for clip in self.clips.values() if not clip.choices.changes_nothing)
            self.queue.add(*(self._job("restore", clip) for clip in needy))
            return [clip.name for clip in self.clips.values() if clip.choices.changes_nothing]

    def remove(self, clip: Clip) -> None:
        """With its copy and its stopped jobs. Its results stay."""
        with self._lock:
            jobs = [job for job in self.queue.unfinished if job.clip is clip]
            for job in sorted(jobs, key=lambda job: job.status in ("cancelled", "failed")):  # a refusal comes first
                self.queue.remove(job)
            del self.clips[clip.id]
            if clip is self.current:
                self.current = None
                self.previews.want(None)
                self._show_any()
            self.previews.forget(clip)
            shutil.rmtree(clip.path.parent, ignore_errors=True)

    def start(self) -> None:
        self.queue.start()
        self._show_any()

    def close(self) -> None:
        self.previews.want(None)
        self.queue.close()
        self.previews.close()
        self.temporary.cleanup()
        self.store.keep_only(_files_of(self.queue.unfinished))
        self.store.close(spent=not self.queue.unfinished)

    def _job(self, kind: Kind, clip: Clip, at: float | None = None) -> Job:
        estimate = self.previews.estimate(clip) if kind == "restore" else None
        return Job(kind, clip, clip.choices, at, progress=Progress(estimate["seconds"] if estimate else None))

    def _show_any(self) -> None:
        for clip in self.clips.values():
            with suppress(UnmurkError):  # choosing it in the list says why
                return self.show(clip)
        return None

    def _shown(self, clip: Clip) -> Facts:
        wanted = self.previews.wanted
        assert wanted
        estimate, shown = wanted.estimate, self.previews.shown  # in this order, so that no estimate lacks its picture
        status = "failed" if wanted.problem else "done" if estimate else "working"
        return _listed(clip) | {
            "about": clip.about,
            "at": clip.at,
            "thumbnails": clip.thumbnails,
            "preview": {"status": status, "problem": wanted.problem} | wanted.progress.facts,
            "picture": shown and shown.facts(clip.choices.to_run),
            "estimate": shown and shown.estimate,
        }


def _listed(clip: Clip) -> Facts:
    return {"id": clip.id, "name": clip.name, "choices": clip.choices.facts, "idle": clip.choices.changes_nothing}


def _files_of(jobs: Iterable[Job]) -> set[Path]:
    return {file for job in jobs for file in (job.clip.path, job.choices.lut) if file}
