"""Training the rule scorer. `python -m training.rules` rebuilds the one that is shipped."""
