"""What a trader is made of: a belief, a schedule, a strategy and a network."""
