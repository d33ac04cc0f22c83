"""Records of what the gateway decided, and under which policy."""
