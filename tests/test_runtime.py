import threading
import weakref
from functools import partial

import numpy as np
import pytest
import torch

from unmurk import Dark, UnmurkError
from unmurk.fitting import minimise
from unmurk.runtime import ahead, running


def test_map_keeps_order_and_reads_only_a_little_ahead():
    read = []
    with running(Dark(threads=2)) as runtime:
        squares = runtime.map(lambda n: n * n, (read.append(n) or n for n in range(100)))
        assert [next(squares) for _ in range(4)] == [0, 1, 4, 9]
    assert len(read) <= 7


def test_ahead_works_in_another_thread_and_passes_on_errors():
    def items():
        yield threading.current_thread()
        raise UnmurkError("broken")

    results = ahead(items())
    assert next(results) is not threading.current_thread()
    with pytest.raises(UnmurkError, match="broken"):
        next(results)


def test_the_callers_thread_count_is_given_back(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    with running(Dark()) as runtime:
        assert runtime.device().run(torch.get_num_threads) == 1
    assert torch.get_num_threads() == 3


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_bands_cover_every_row_once_even_from_the_pools_own_threads(threads):
    def count(first, stop, rows):
        rows[first:stop] += 1

    with running(Dark(threads=threads)) as runtime:
        results = runtime.map(lambda rows: runtime.bands(count, len(rows), rows) or rows, np.zeros((12, 101)))
        assert (np.stack(list(results)) == 1).all()


def test_bands_keep_nothing_alive_while_every_thread_is_busy():
    release, plane = threading.Event(), np.zeros(100)
    alive = weakref.ref(plane)
    with running(Dark(threads=2)) as runtime:
        for _ in range(2):
            runtime.submit(release.wait)
        runtime.bands(lambda *_: None, len(plane), plane)
        del plane
        kept = alive() is not None
        release.set()
    assert not kept


def test_an_absent_device_is_named():
    with pytest.raises(UnmurkError, match="no device 'cuda:99'"), running(Dark(device="cuda:99")):
        pass


def test_minimise_takes_adams_steps_whatever_the_gradients_size():
    steep, gentle = torch.zeros(1, requires_grad=True), torch.zeros(1, requires_grad=True)
    minimise(lambda _: (9 * steep - gentle).sum(), [steep, gentle], steps=3, rate=0.1, schedule=lambda _: 1)
    assert (steep.item(), gentle.item()) == pytest.approx((-0.3, 0.3))
