"""Side-by-side timings against a checkout of the original. `docs/speed.md` has the method and the figures."""
