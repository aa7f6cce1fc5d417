"""The papers' tables: sweeps of runs, what is measured from them, and reports."""
