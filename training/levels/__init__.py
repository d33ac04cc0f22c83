"""Learning an organisation's secrecy levels from its own graded documents."""
