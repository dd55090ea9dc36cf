"""A whole input, summarised into a stream or a file that survives any interruption."""
