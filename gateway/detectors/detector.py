"""What every detector is."""

from collections.abc import Sequence
from typing import Protocol

from gateway.document import Document
from gateway.verdict import Finding


class Detector(Protocol):
    """Finds one kind of evidence. What to do about it is the policy's business."""

    def detect(self, documents: Sequence[Document]) -> list[list[Finding]]:
        """Each document's findings, which must not depend on the rest of the batch."""
        ...
