"""Graph primitives, and the fused CPU kernels behind the fast path."""
