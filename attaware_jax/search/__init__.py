"""Beam search on arrays. Knows no model, text or file."""
