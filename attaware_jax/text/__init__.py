"""Sentences, phrases and names in plain text. Knows no model."""
