"""The forms in which a record of who mailed whom arrives."""
