"""The text side of decoding: from what the user asks to jobs, and from arrays to summaries."""
