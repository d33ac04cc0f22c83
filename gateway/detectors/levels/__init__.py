"""The levels detector: a model that was trained on the organisation's own graded documents."""
