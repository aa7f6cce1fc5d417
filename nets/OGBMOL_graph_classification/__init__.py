"""Nets for the OGB molecule sets."""
