"""Comparing our numbers with those of the originals."""
