"""The denoiser's kernels, each against its plain formula."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from kernelkit import block_means, enlarged, random
from numpy.testing import assert_allclose

from unmurk.analysis import alignment
from unmurk.analysis.cosines import less_cells, pack
from unmurk.analysis.planes import GRIDS, Planes
from unmurk.filters import double, floats, warp
from unmurk.kernels import fusion, shimmer, tiles
from unmurk.kernels.planes import scale_columns
from unmurk.stages.denoise.octaves import detail_energy, shrunk
from unmurk.stages.denoise.sparse import network_share, reduce_to_noise

CELLS = st.tuples(st.integers(1, 5), st.integers(1, 9))


def planes(cells, seed=0):
    return Planes(
        random(1, 4 * cells[0], 4 * cells[1], seed=seed), random(2, 2 * cells[0], 2 * cells[1], seed=seed + 9)
    )


@given(CELLS, st.sampled_from([4, 8, 16, 32]), st.sampled_from([1, 9, 1e9]), st.sampled_from(GRIDS), st.booleans())
def test_tiles_are_filtered_with_six_taps_at_their_own_shifts(count, tile, reach, grid, adding):
    grid = grid if tile > 4 else GRIDS[0]
    image, flow = random(1, count[0] * tile, count[1] * tile), (random(2, *np.add(count, grid), seed=1) - 0.5) * reach
    steps = np.floor(flow.astype(float) * 64 + 0.5).repeat(tile, 1).repeat(tile, 2)
    steps = grid.unframed(steps.clip(-(2**22), 2**22), tile).astype(int)
    (y, x), (across, down) = np.indices(image.shape[1:]), alignment._interpolation(6)[steps % 64]
    rows, columns = ((at + step // 64 - 2 + np.arange(6)[:, None, None]) for at, step in ((y, steps[1]), (x, steps[0])))
    samples = image[0, rows.clip(0, y.max())[:, None], columns.clip(0, x.max())]
    moved = alignment.shift_tiles(image, flow, tile, 2, onto=np.ones_like(image) if adding else None)
    assert_allclose(moved[0], adding + 2 * np.einsum("ijyx,yxi,yxj->yx", samples, down, across), atol=1e-5)


@given(st.floats(-5, 5), st.floats(-5, 5), st.sampled_from([4, 6]))
def test_tiles_move_as_a_plain_warp_does(across, down, taps):
    y, x = np.indices((32, 48))
    image, flow = floats([np.sin(x / 5) * np.cos(y / 7), x / 48]), floats([across, down])[:, None, None]
    moved = alignment.shift_tiles(image, flow + np.zeros((4, 6), np.float32), 8, taps=taps)
    assert abs(moved - warp(image, flow + 0 * image)).max() < 0.03


@given(CELLS, st.sampled_from(GRIDS))
def test_gradient_sums(count, grid):
    fixed, moved = random(2, 8 * count[0], 8 * count[1])
    padded, sums = np.pad(moved, 1, "edge"), np.empty((5, *np.add(count, grid)), np.float32)
    gx, gy, r = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1], fixed - moved
    tiles.gradient_sums(0, sums.shape[1], fixed, moved, sums)
    terms = np.pad([gx * gx, gx * gy, gy * gy, gx * r, gy * r], [(0, 0), *((4 * half,) * 2 for half in grid)])
    assert_allclose(sums, 64 * block_means(terms, 8), atol=1e-4)


@given(CELLS)
def test_differences(cells):
    one, other = planes(cells), planes(cells, 1)
    luma, chroma = one.luma - other.luma, one.chroma - other.chroma
    energies = block_means(luma**2, 4), block_means(block_means(luma, 2) ** 2, 2)
    plain = np.concatenate([*energies, block_means(luma, 4), block_means(chroma, 2), block_means(other.luma, 4)])
    assert_allclose(one.differences(other), plain, atol=1e-6)


@given(CELLS, st.booleans())
def test_blending(cells, compact):
    one, other, share = planes(cells), planes(cells, 1), random(*cells, seed=2)
    mixed, half = one.towards(other.compact() if compact else other, share), enlarged(share, one.chroma.shape[1:])
    assert_allclose(mixed.chroma, one.chroma + half * (other.chroma - one.chroma), atol=4e-5)
    assert_allclose(mixed.luma, one.luma + half.repeat(2, 0).repeat(2, 1) * (other.luma - one.luma), atol=4e-5)


@given(CELLS)
def test_an_octave_is_measured_and_shrunk(cells):
    fine, (coarse, share, removed) = planes(cells).chroma, random(3, 2, *cells, seed=1)
    detail, (shares, less) = (
        fine - enlarged(coarse, fine.shape[1:]),
        enlarged(np.stack([share, removed]), fine.shape[1:]),
    )
    assert_allclose(detail_energy(fine, coarse), block_means(detail**2, 2), atol=1e-6)
    assert_allclose(shrunk(fine, coarse, share, removed), fine - shares * detail - less, atol=1e-6)
    assert_allclose(shrunk(fine, removed=removed), fine - less, atol=1e-6)


@given(CELLS, st.integers(0, 2))
def test_packing_is_a_scaled_pixel_unshuffle_and_can_be_undone(cells, margin):
    given, base, scale = planes(cells), random(3, *cells, seed=1), random(2, *cells, seed=2) + 1
    luma, chroma = (
        (given.luma - double(double(base[:1]))) / double(double(scale[:1])),
        (given.chroma - double(base[1:])) / double(scale[1:]),
    )
    parts = [torch.pixel_unshuffle(torch.from_numpy(plane), side) for plane, side in ((luma, 4), (chroma, 2))]
    plain = torch.cat(parts).permute(1, 2, 0).numpy()
    assert_allclose(pack(given, base, scale, margin), np.pad(plain, [(margin, margin)] * 2 + [(0, 0)]), atol=1e-6)
    rest = less_cells(given, pack(given, base, scale, margin), scale, margin)
    assert_allclose(rest.luma, double(double(base[:1])), atol=1e-6)
    assert_allclose(rest.chroma, double(base[1:]), atol=1e-6)


@pytest.mark.parametrize(("luma", "chroma", "share"), [(0.3, 0.4, 0), (0.55, 0.1, 0.5), (0.1, 0.6, 0.75), (9, 0, 1)])
def test_the_networks_share_follows_the_greater_energy(luma, chroma, share):
    cells = floats(np.broadcast_to(np.sqrt([luma] * 16 + [chroma] * 8), (3, 5, 24)))
    assert_allclose(network_share(cells), share, atol=1e-5)


@given(st.integers(1, 45), st.integers(1, 50), st.sampled_from([0, 0.004, 0.03, 1]), st.integers(0, 9))
def test_a_network_run_on_the_detail_alone_gives_what_it_would_on_the_whole_frame(height, width, density, seed):
    def network(cells, context, _):
        sizes.append(cells[..., 0].size)
        return floats(cells[:-4, :-4] - cells[4:, 4:] + context[1:-3, 4:, :1])

    sizes, shape = [], (height + 4, width + 4)
    cells, context = floats(random(*shape, 24) + 2 * (random(*shape, 1, seed=seed) < density)), random(*shape, 6)
    share, inner = network_share(cells)[2:-2, 2:-2, None], cells[2:-2, 2:-2]
    plain = inner + share * (network(cells, context, None) - inner)
    reduce_to_noise(cells, context, None, network)
    assert_allclose(inner, plain, atol=1e-5)
    assert len(sizes) == 1 + share.any()


@given(CELLS)
def test_the_tests_of_a_mismatch_weigh_each_band_by_the_cells_level(cells):
    found, patches, weights = random(6, *cells), random(3, *cells, seed=1), random(128, 8, 4)
    levels, tests = (127 * random(*cells, seed=2)).astype(np.uint8), np.empty((4, *cells), np.float32)
    fusion.mismatch(0, cells[0], found, patches, levels, weights, tests)
    assert_allclose(
        tests, np.einsum("byx,yxbt->tyx", np.r_[found[:2], found[2:5] ** 2, patches**2], weights[levels]), atol=1e-5
    )


def test_added_variance_worked():
    def maps(*values):
        return tuple(np.full((1, 1), value, np.float32) for value in values)

    # Half busy, so (1 + 0.2 / 2 + 0.4) · (1 + 0.5) = 2.25 is allowed, and the last three tests count two thirds.
    added, clip = np.empty((2, 1, 1), np.float32), tuple(floats([1.6, 0.1, 2, 1, 2, 0.5]))
    fusion.added_variance(
        0,
        1,
        maps(5.5, 6, 3, 15),
        maps(0.2, 0.5),
        *maps(4),
        maps(2, 1),
        floats([2, 1, 1, 4]),
        floats([2, 4, 9, 3]),
        clip,
        added,
    )
    assert added.ravel().tolist() == pytest.approx([2 * 1 + 4 * 1.75 + 0 + 0.5 * 2 * 4 / 10, 3 * 1])


def test_a_neighbour_adds_what_its_source_lacks_by_how_usual_its_change_is():
    change, real, (energy, around) = random(2, 3, 5) - 0.5, random(2, 3, 5, seed=1) - 0.5, random(2, 3, 5, seed=2)
    total, weights = np.zeros_like(change), np.ones_like(energy)
    shimmer.add_neighbour(change, real, energy, around, np.float32(0.1), total, weights)
    weight = 1 / (1 + (np.maximum(energy / 3, around) / 0.3) ** 4)
    assert_allclose(total, weight * (change - real.clip(change.clip(max=0), change.clip(0))), atol=1e-6)
    assert_allclose(weights, 1 + weight, atol=1e-6)


@given(st.integers(1, 40), st.sampled_from([np.uint8, np.uint16, np.float32]))
def test_columns_are_scaled_each_by_its_gain(width, dtype):
    rows, gains, out = (random(3, width) * 200).astype(dtype), random(width, seed=1) + 0.5, np.empty((3, width), "f")
    scale_columns(rows, floats([0.5, -8]), gains, floats([2, 1, 0, 150]), out)
    assert_allclose(out, ((rows * 0.5 - 8) * gains * 2 + 1).clip(0, 150), atol=1e-4)


def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).parent,
        "-k",
        "not out_of_bounds",
    ]
    run = subprocess.run(command, env=checking, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
