"""The people and the mail servers around a hold: what they are told, and the agent that acts."""
