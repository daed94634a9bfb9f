"""Layers, losses, optimisers, the Network, its training loop and the gradient check."""
