"""Graphs as flat arrays, their readers, encodings and cache."""
