"""How the scorer's two answers become the log-odds that a sentence discloses a rule's secret."""

import numpy as np

from gateway.inference.encoded import Vectors

# The scorer is trained with these two, so a change to either needs a new scorer.
TOPIC_SLOPE = 20.0
TOPIC_CENTRE = 0.4


def topic_odds(cosines: Vectors) -> Vectors:
    return TOPIC_SLOPE * (cosines - TOPIC_CENTRE)


def both(topic: Vectors, facts: Vectors) -> Vectors:
    """A soft minimum: a sentence must be about the rule, and must give something away."""
    odds: Vectors = -np.logaddexp(-topic, -facts[:, None])
    return odds
