import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filekit import H264, TONE, ffmpeg

import unmurk

distributed = pytest.importorskip("distributed")
# The first worker to reach the middle of the clip is killed there.
PRELOAD = """
import os, signal
from filekit import Gain
from unmurk.jobs import methods

class Struck(Gain):
    def restore(self, fit, start, stop):
        for number, frame in enumerate(super().restore(fit, start, stop), start):
            if number == 45 and not os.path.exists("killed"):
                open("killed", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            yield frame

methods.create_method = Struck
"""


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, as the manual starts them, in a folder of their own."""
    (home := tmp_path / "cluster").mkdir()
    (home / "strike.py").write_text(PRELOAD)
    paths = os.pathsep.join([str(Path(__file__).parent.parent), str(Path(unmurk.__file__).parent.parent)])
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--preload", "strike.py"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *shared], cwd=home, env=os.environ | {"PYTHONPATH": paths}
        )
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with distributed.Client(scheduler_file=str(home / "s.json")) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_cluster_that_loses_a_worker_gives_the_same_files(dark, clip, cluster):
    address, workers = cluster
    Path("in").mkdir()
    ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=25:d=4 {TONE} {H264}", Path("in/long.mp4"))
    shutil.copy(clip, "in/short.mp4")
    Path("in/empty.mp4").touch()
    dark("in", "-o", "local", "--exposure", -1, expect=1)
    result = dark("in", "-o", "spread", "--exposure", -1, "--cluster", address, "--json", expect=1)
    assert sorted(json.loads(line)["status"] for line in result.out.splitlines()) == ["failed", "restored", "restored"]
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert sorted(path.name for path in Path("spread").iterdir()) == ["long.unmurk.mp4", "short.unmurk.mp4"]
    for path in Path("spread").iterdir():
        assert path.read_bytes() == Path("local", path.name).read_bytes()


def test_an_address_that_is_no_scheduler_gets_one_line(dark, clip):
    (line,) = dark(clip, "--cluster", "nonsense://127.0.0.1", expect=1).lines
    assert "cannot reach" in line
