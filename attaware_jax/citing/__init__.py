"""What a summary attended to, and where its sentences came from."""
