"""A user's own layers, losses and optimisers: how they are called, and the slips that are caught."""
