"""Scripts that train the shipped predictors and the paper's. They call only the public API."""
