"""The Faust app, and the events that it consumes."""
