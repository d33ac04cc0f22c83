"""The commands that need the train extra. Nothing else in the runtime imports the training code."""
