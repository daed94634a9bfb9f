"""The gradient check: backpropagation against finite differences."""
