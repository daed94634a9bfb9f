"""What is wrong with a model or a network."""
