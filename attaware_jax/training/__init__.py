"""Training a budget predictor."""
