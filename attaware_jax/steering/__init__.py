"""What may be asked of one document's summary. Each wish is a function on a `Request`."""
