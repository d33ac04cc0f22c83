"""Rule evidence: sentences that disclose what a rule protects."""
