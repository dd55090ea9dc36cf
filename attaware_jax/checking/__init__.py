"""Whether a document bears a sentence out."""
