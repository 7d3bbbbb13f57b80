"""For Dask's `--preload`: it tunes a worker's process as the command tunes its own.

Dask has the allocator give memory back at once, which doubles the processor time of work on frames.
"""

from importlib import import_module

from unmurk.cli.process import loading_libraries

with loading_libraries():
    import_module("unmurk.jobs.cluster")
