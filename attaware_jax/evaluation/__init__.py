"""Scoring any system's summaries."""
