import networkx as nx
import numba
import numpy as np
import pytest
import torch
from hypothesis import given, strategies

from gnn_lspe.data.batch import Batch
from gnn_lspe.data.jit import HAS_BFLOAT16
from gnn_lspe.layers.ops import product
from gnn_lspe.layers.ops.dropout import dropout
from gnn_lspe.layers.ops.simd import exp, load, store, uniform
from tests.helpers import from_networkx


@numba.njit
def exp_and_uniform(x, seed):
    exps, draws = np.empty_like(x), np.empty_like(x)
    for row in range(len(x)):
        store(exps, row, 0, exp(load(x, row, 0)))
        store(draws, row, 0, uniform(x, seed, row * 8))
    return exps, draws


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_is_accurate_saturates_and_keeps_nan(dtype):
    x = np.linspace(-79, 79, 8000, dtype=dtype).reshape(-1, 8)
    np.testing.assert_allclose(exp_and_uniform(x, 0)[0], np.exp(x.astype(np.longdouble)), rtol=3 * np.finfo(dtype).eps)
    low, high, nan = exp_and_uniform(np.array([[-np.inf, 1e30] + [np.nan] * 6], dtype), 0)[0][0, :3]
    assert 0 <= low < 1e-30 and 1e30 < high < np.inf and np.isnan(nan)


def test_draws_are_uniform_and_independent_across_seeds_and_positions():
    draws = [exp_and_uniform(np.zeros((20_000, 8), np.float32), seed)[1] for seed in (2**40, 2**40 + 1, 2**40 + 2)]
    np.testing.assert_allclose(np.histogram(draws[0], 10, (0, 1))[0] / draws[0].size, 0.1, atol=0.004)
    correlations = np.corrcoef(np.concatenate(draws, axis=1).T)
    assert np.abs(correlations - np.eye(24)).max() < 0.03


@pytest.fixture(scope="module", params=[16, 32], ids=["8 lanes", "16 lanes"])
def multiply(request):
    """The product as a processor without and with AVX-512 gets it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(product, "WIDE_STRIP", request.param)
        patch.setattr(product, "_wide_tiles", product._tiles(request.param))
        return numba.njit("void(f8[:, :], f8[:, :], f8[:, :], f8[:, :], f8[:, :], b1)")(product.product.py_func)


@given(strategies.integers(0, 20), strategies.integers(1, 400), strategies.integers(1, 20), strategies.booleans())
def test_product_equals_numpy_and_stays_in_bounds(multiply, rows, terms, strips, in_place):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(terms + 1, rows + 3)).T, random.normal(size=(terms, 16 * strips))
    memory = random.normal(size=(rows + 6, 16 * strips + 16))
    out, expected = memory[:rows, :-16], memory.copy()
    start = out if in_place else b[:1]
    expected[:rows, :-16] = start + a[:rows, :terms] @ b
    multiply(out, start, a, b, out, False)
    np.testing.assert_allclose(memory, expected, atol=1e-11)


@pytest.mark.skipif(not HAS_BFLOAT16, reason="needs a processor with AVX-512 BF16")
@given(strategies.integers(1, 20), strategies.integers(1, 600), strategies.integers(1, 5), strategies.booleans())
def test_a_bf16_product_is_that_of_the_factors_as_torch_rounds_them(rows, terms, strips, transposed):
    torch.manual_seed(0)
    b, start = torch.randn(terms, 16 * strips), torch.randn(2, 32, 16 * strips)[0]
    a = (torch.randn(608, 32).T if transposed else torch.randn(32, 608))[:rows, :terms]
    expected = start[:rows].double() + a.bfloat16().double() @ b.bfloat16().double()
    packed = np.zeros((strips * terms, product.WIDE_STRIP), np.float32)
    product.pack(packed, b.numpy(), False, True)
    for kernel, others in ((product.product, (b.numpy(),)), (product.packed_product, (packed, terms))):
        out = np.empty((rows, 16 * strips), np.float32)
        arrays = "float32[:, :], " * 4 + "int64, " * (len(others) - 1)
        compiled = kernel.compile(f"void({arrays}float32[:, :], boolean)")
        compiled(out, start.numpy(), a.numpy(), *others, out, True)
        np.testing.assert_allclose(out, expected, atol=2e-4)


def test_dropout_keeps_the_mean_and_masks_the_gradient_alike():
    x, g = torch.ones(1001, 59, requires_grad=True), Batch(from_networkx(nx.path_graph(2)))
    torch.manual_seed(0)
    y = dropout(g, x, 0.2, training=True)
    y.sum().backward()
    assert y.unique().tolist() == [0, 1.25] and abs(y.mean().item() - 1) < 0.01 and torch.equal(x.grad, y)
    assert not torch.equal(dropout(g, x, 0.2, training=True), y) and dropout(g, x, 0.2, training=False) is x
