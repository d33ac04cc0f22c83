"""Outgate's runtime. It never imports torch."""

import os

# Nothing calls home. Both libraries read these when first imported, and every process that could
# import them has imported this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
