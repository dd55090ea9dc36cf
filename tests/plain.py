"""The paper's search with trigram blocking, whose scores a test can work out by hand."""

PLAIN = {"preset": "paper", "no_repeat_ngram_size": 3, "max_length": 40}
