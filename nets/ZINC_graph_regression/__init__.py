"""Nets for ZINC."""
