"""The processes that read and detect, so that the event loop does only I/O."""
