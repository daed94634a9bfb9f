"""Plain data about a model: metrics, importances, explanations and findings."""
