"""Counts known loops with rec and with perf, on many machines, and judges the figures."""
