"""Online learners, predictors and coin bettors."""
