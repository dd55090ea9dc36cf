"""What a summary attended to, where its sentences came from, and how well they are borne out."""
