"""One file per layer, under the names that the original uses."""
