"""What is computed from tapes and from runs."""
