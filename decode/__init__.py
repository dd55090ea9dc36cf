"""Scripts that produce the measured results. They call only the public API."""
