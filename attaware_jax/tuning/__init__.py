"""Choosing β, γ and n-gram blocking on validation data."""
