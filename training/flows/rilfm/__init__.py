"""The relational infinite latent feature model (rILFM): overlapping circles from mail counts."""
