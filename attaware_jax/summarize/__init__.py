"""The text level: documents and options in, summaries out."""
