"""Text generators that carry bits, and the detector that is trained against them."""
