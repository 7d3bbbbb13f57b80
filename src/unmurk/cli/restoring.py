"""What the three restoring verbs do with their inputs."""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

from unmurk.cli.messages import Exit, complain, describe, tell
from unmurk.cli.progress import Display
from unmurk.errors import UnmurkError
from unmurk.jobs.batch import find_tasks, passed_over, weight_of
from unmurk.jobs.destination import Task
from unmurk.jobs.glances import chosen_for
from unmurk.jobs.methods import verb_of
from unmurk.jobs.record import Record
from unmurk.jobs.run import Runner, run_here, run_task
from unmurk.settings import Output, Settings


@dataclass(frozen=True)
class Run:
    settings: Settings  # of no verb, where each file is to get its own
    options: Output
    quiet: bool
    json: bool
    _stopping: Event = field(default_factory=Event)

    def all(
        self, inputs: list[Path], output: str | None, recursive: bool, jobs: int | None, cluster: str | None
    ) -> int:
        tasks, batch = find_tasks(inputs, output, recursive=recursive)
        unrestored = list(passed_over(inputs, output, recursive=recursive))
        try:
            with ExitStack() as stack:
                display = Display(quiet=self.quiet, files=len(tasks) * batch, total=sum(map(weight_of, tasks)))
                work = partial(self._one, display=stack.enter_context(display), batch=batch)
                if cluster or (jobs or 1) > 1:
                    records = self._spread(work, tasks, jobs, cluster)
                else:
                    records = [work(task, runner=run_here) for task in tasks]
        except KeyboardInterrupt:
            complain("stopped; the same command carries on from here")
            return Exit.INTERRUPTED
        for line in unrestored:
            complain(line)
        counts = Counter(record.status for record in records)
        if batch and not self.quiet:
            tell(", ".join(f"{counts[status]} {status}" for status in ("restored", "partial", "skipped", "failed")))
            for record in records:
                if record.problem:
                    tell(f"  {record.status}: {record.input}")
        return Exit.FAILED if counts["failed"] else Exit.PARTIAL if counts["partial"] else Exit.DONE

    def _spread(self, work: partial[Record], tasks: list[Task], jobs: int | None, address: str | None) -> list[Record]:
        try:
            from unmurk.jobs.cluster import connected
        except ModuleNotFoundError as error:
            raise UnmurkError("--jobs and --cluster need Dask: install unmurk with its extra, [cluster]") from error
        with connected(address, jobs, self.settings.threads, "unmurk.cli.worker") as cluster:
            # These threads only wait. There are enough to keep workers busy while files are fitted and joined.
            pool = ThreadPoolExecutor(max(8, 2 * cluster.workers))
            try:
                return list(pool.map(partial(work, runner=cluster), tasks))
            finally:
                self._stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)

    def _one(self, task: Task, *, runner: Runner, display: Display, batch: bool) -> Record:
        try:
            with display.following(task.input.name or str(task.input), weight_of(task)) as listener:
                settings, reason = chosen_for(task.input, self.settings, self.options)
                if reason and not self.quiet:
                    tell(f"{task.input.name}: {verb_of(settings) if settings else 'nothing to do'}. {reason}")
                record = Record(status="skipped", input=task.input, notes=[reason])
                if settings:
                    record = run_task(task, settings, self.options, listener, runner=runner, skip_finished=batch)
            line = json.dumps(record.to_json()) if self.json else ""
        except Exception as error:
            problem = describe(error)
            named = problem if str(task.input) in problem or not batch else f"{task.input}: {problem}"
            record = Record(status="failed", input=task.input, problem=named)
            line = json.dumps(record.to_json())
        if not self._stopping.is_set():
            self._announce(record)
            if self.json:
                sys.stdout.write(line + "\n")
                sys.stdout.flush()
        return record

    def _announce(self, record: Record) -> None:
        for what in record.left_out:
            tell(f"{record.input.name}: left out {what}")
        if record.output and not self.quiet:
            for note in record.notes:
                tell(f"{record.input.name}: {note}")
            tell(f"{record.output} is already done" if record.status == "skipped" else f"wrote {record.output}")
        if record.problem:
            complain(record.problem)
