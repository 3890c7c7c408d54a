"""The clock, the event loop and its queues."""
