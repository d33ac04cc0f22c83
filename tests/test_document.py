from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from gateway.document import Document, Part, Role


def spans_in(part):
    originals = map(part.view.original, part.sentences)
    return [(part.name, start + part.offset, end + part.offset) for start, end in originals]


@given(st.lists(st.integers(0, 12), max_size=4), st.integers(2, 6))
def test_slices_hold_every_sentence_and_every_two_neighbours(counts, size):
    parts = [
        Part.of(f"part {index}", Role.BODY, "The ﬁnal\u200b ﬁgure is here. " * count)
        for index, count in enumerate(counts)
    ]
    slices = list(Document(tuple(parts)).slices(size))
    cuts = [spans_in(cut) for piece in slices for cut in piece.parts]
    assert all(piece.sentence_count <= size for piece in slices)
    assert {span for cut in cuts for span in cut} == {
        span for part in parts for span in spans_in(part)
    }
    assert {pair for cut in cuts for pair in pairwise(cut)} == {
        pair for part in parts for pair in pairwise(spans_in(part))
    }
