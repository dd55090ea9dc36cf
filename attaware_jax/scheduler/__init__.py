"""Continuous batching: pools, length buckets and devices. Knows no method, budget or focus."""
