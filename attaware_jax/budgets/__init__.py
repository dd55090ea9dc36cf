"""Where a budget comes from: a reference, a predictor or the user."""
