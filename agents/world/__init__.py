"""What is really going on: truths, news, and the polls that measure a market against them."""
