"""Muon (Jordan et al. 2024): momentum, with each weight matrix's update made nearly orthogonal.

It equals `torch.optim.Muon` with `match_rms_adamw`, but takes all matrices of one shape in each product,
as a small net's are too small to be worth a call each.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from gnn_lspe.data.jit import HAS_BFLOAT16

MOMENTUM, ITERATIONS, POLYNOMIAL = 0.95, 5, (3.4445, -4.7750, 2.0315)
ADAM_SIZE = 0.2  # The root mean square of a typical Adam update, so that one rate serves both.


def orthogonalised(x: Tensor) -> Tensor:
    """Newton-Schulz iterations on (matrices, rows, columns), which bring the singular values near 1."""
    if x.shape[1] > x.shape[2]:
        return orthogonalised(x.mT).mT
    linear, cubic, quintic = POLYNOMIAL
    y: Tensor = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    y = y.bfloat16() if HAS_BFLOAT16 or not x.is_cpu else y  # Emulated, it is far slower than float32.
    for _ in range(ITERATIONS):
        gram = y @ y.mT
        y = torch.baddbmm(y, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), y, beta=linear)
    return y.to(x.dtype)


def muon_step(rows: Iterable[tuple[Tensor, ...]], lr: float, weight_decay: float) -> None:
    """Each row starts with a matrix, its gradient and its momentum."""
    by_shape = defaultdict(list)
    for row in rows:
        by_shape[row[0].shape].append(row[:3])
    for shape, alike in by_shape.items():
        weights, grads, means = zip(*alike, strict=True)
        torch._foreach_lerp_(means, grads, 1 - MOMENTUM)
        updates = orthogonalised(torch.stack(grads).lerp_(torch.stack(means), MOMENTUM))
        torch._foreach_mul_(weights, 1 - lr * weight_decay)
        torch._foreach_add_(weights, updates.unbind(), alpha=-lr * ADAM_SIZE * max(shape) ** 0.5)
