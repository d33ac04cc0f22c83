import math
import zlib
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.detectors.rules.textrank import TextRank
from gateway.text.words import content_words

WORDS = ("价格", "合同", "客户", "很快", "降低", "price", "merger", "dropped", "quickly", "the")
SENTENCES = st.lists(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join), min_size=1, max_size=7
)


def word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(0.3, 1, 8).astype(np.float32)


def plain_textrank(sentences, rules, alpha):
    """The published method, edge by edge, on a networkx graph."""
    graph = nx.Graph()
    for node, text in enumerate([*sentences, *rules]):
        words = content_words(text)
        nouns = sum((word_vector(word.text) for word in words if word.is_noun), np.zeros(8))
        others = sum((word_vector(word.text) for word in words if not word.is_noun), np.zeros(8))
        vector = (alpha * nouns + (1 - alpha) * others) / max(1, len(words))
        graph.add_node(node, words={word.text for word in words}, vector=vector)
    for (i, one), (j, other) in combinations(graph.nodes(data=True), 2):
        if one["words"] and other["words"]:
            logs = max(math.log(len(one["words"])) + math.log(len(other["words"])), math.log(2))
            norms = np.linalg.norm(one["vector"]) * np.linalg.norm(other["vector"])
            weight = (
                len(one["words"] & other["words"]) / logs + one["vector"] @ other["vector"] / norms
            )
            if weight > 0:
                graph.add_edge(i, j, weight=weight)
    totals = dict(graph.degree(weight="weight"))
    scores = dict.fromkeys(graph, 1.0)
    for _ in range(100):
        scores |= {
            i: 0.15
            + 0.85 * sum(scores[j] * edge["weight"] / totals[j] for j, edge in graph[i].items())
            for i in range(len(sentences))
        }
    return [scores[i] for i in range(len(sentences))]


@given(SENTENCES, SENTENCES, st.sampled_from([0.5, 0.9]))
def test_the_ranking_is_that_of_a_plain_networkx_version(sentences, rules, alpha):
    textrank = TextRank(rules, word_vector, alpha)
    ranks = textrank.rank([textrank.node(sentence) for sentence in sentences])
    assert ranks == pytest.approx(plain_textrank(sentences, rules, alpha), abs=1e-3)


def test_a_pinned_rule_lifts_the_sentences_that_are_like_it():
    def ranks(rule):
        textrank = TextRank([rule], word_vector, 0.9)
        return textrank.rank([textrank.node("价格 合同"), textrank.node("merger 客户")])

    assert ranks("价格 合同").argmax() == 0
    assert ranks("merger 客户").argmax() == 1
