"""Run the steps of jobs on Dask workers that share a file system."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, LocalCluster, as_completed

from unmurk import __version__
from unmurk.errors import UnmurkError
from unmurk.jobs.identity import named_files
from unmurk.jobs.job import Job, Listener, Order
from unmurk.jobs.record import Record
from unmurk.jobs.run import RESTORING, remaining
from unmurk.jobs.workspace import Workspace
from unmurk.runtime import count_cores

_CONNECTING_SECONDS = 10
# A step uses all of a worker's cores and gigabytes of memory, however many threads the worker was given.
_one_step_at_a_time = threading.Lock()


class Cluster:
    """A `Runner`, for any number of threads at once."""

    def __init__(self, client: Any, threads_each: int | None) -> None:
        self._client, self._threads_each = client, threads_each

    @property
    def workers(self) -> int:
        return len(self._client.nthreads())

    def __call__(self, order: Order, listener: Listener) -> tuple[Path, Record]:
        if not self.workers:
            listener.say("waiting for a worker to join the cluster")
        try:
            return self._run(_absolute(order), listener)
        except KilledWorker as error:
            raise UnmurkError(f"{order.input}: every worker that took it died; is there enough memory?") from error
        except CancelledError as error:
            raise UnmurkError(f"{order.input}: lost the connection to the cluster") from error

    def _run(self, order: Order, listener: Listener) -> tuple[Path, Record]:
        listener.report("fitting", 0, 1, "steps")
        # The encoder's threads are counted here, so that the pictures are those of a run on this machine.
        prepared = self._submit(partial(_prepare, order, count_cores(), self._threads_each))
        job: Job = prepared.result()
        segments, done = remaining(job, listener)
        futures = [self._submit(partial(_restore, segment, self._threads_each), prepared) for segment in segments]
        try:
            for future in as_completed(futures):
                done += future.result()
                listener.report(RESTORING, done, len(job.clip), "frames")
        finally:
            self._client.cancel(futures)
        result: tuple[Path, Record] = self._submit(Job.finish, prepared, priority=1).result()
        return result

    def _submit(self, step: Callable[..., object], *results: Any, priority: int = 0) -> Any:
        return self._client.submit(_step, __version__, step, *results, pure=False, priority=priority)


@contextmanager
def connected(address: str | None, jobs: int | None, threads: int | None, preload: str) -> Iterator[Cluster]:
    """The cluster at `address`, or else one of `jobs` workers that share this machine's cores and import `preload`."""
    with ExitStack() as stack:
        target: Any = address
        if jobs:
            # With keys made for this run, or any other user of the machine could have the workers run code.
            local = LocalCluster(
                n_workers=jobs,
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=None,
                preload=[preload],
                silence_logs=logging.CRITICAL,
            )
            target = stack.enter_context(local)
        try:
            client = stack.enter_context(Client(target, timeout=_CONNECTING_SECONDS))
        except (OSError, ValueError) as error:
            raise UnmurkError(f"cannot reach a Dask scheduler at {address}") from error
        yield Cluster(client, max(1, (threads or count_cores()) // jobs) if jobs else None)


def _step[T](version: str, step: Callable[..., T], *results: object) -> T:
    if version != __version__:
        raise UnmurkError(f"a worker has unmurk {__version__}, not {version}")
    with _one_step_at_a_time:
        return step(*results)


def _prepare(order: Order, cores: int, threads: int | None) -> Job:
    if not order.workspace.folder.is_dir():
        raise UnmurkError(f"a worker cannot see {order.output.parent}: all must share a file system")
    job = Job.prepare(order, cores)
    with _with_threads(job, threads).method(Listener()) as method:
        job.fit(method)
    return job


def _restore(segment: range, threads: int | None, job: Job) -> int:
    with _with_threads(job, threads).method(Listener()) as method:
        job.restore(method, job.learned(), segment, lambda: None)
    return len(segment)


def _with_threads(job: Job, threads: int | None) -> Job:
    settings = replace(job.order.settings, threads=threads or job.order.settings.threads)
    return replace(job, order=replace(job.order, settings=settings))


def _absolute(order: Order) -> Order:
    """Workers have their own current folders."""
    named = named_files(order.settings).items()
    files: dict[str, Any] = {name: type(getattr(order.settings, name))(file.absolute()) for name, file in named}
    return replace(
        order,
        input=order.input.absolute(),
        output=order.output.absolute(),
        settings=replace(order.settings, **files),
        workspace=Workspace(order.workspace.folder.absolute()),
    )
