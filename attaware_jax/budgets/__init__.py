"""Where a budget comes from: a reference, the model's own samples, or a predictor."""
