"""An order book: resting limit orders, alone or with a maker inside."""
