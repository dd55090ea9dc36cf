"""The HTML view of a summary."""
