"""The curves, and one family of makers in each file."""
