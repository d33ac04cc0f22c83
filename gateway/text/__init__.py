"""Text as detectors and training see it: normalised, in sentences and in words."""
