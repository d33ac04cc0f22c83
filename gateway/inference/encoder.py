"""The multilingual sentence encoder on ONNX Runtime."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from gateway.inference.encoded import Encoded, Vectors, unit
from gateway.inference.folder import ModelFolder
from gateway.inference.providers import open_session

# Dynamic int8 takes its scales from the whole batch, so in a batch a sentence's vector would depend
# on its neighbours. One sentence a call avoids that, and is no slower on a CPU.
_BATCH = {"int8": 1, "fp16": 256}


class Encoder:
    def __init__(self, folder: ModelFolder, provider: str) -> None:
        self._session = open_session(folder.path / "model.onnx", provider)
        self._batch = _BATCH[folder.precision]
        self._tokens = np.load(folder.path / "tokens.npy", mmap_mode="r")
        self._tokenizer = Tokenizer.from_file(str(folder.path / "tokenizer.json"))
        # The published file cuts at 128 tokens in silence. Too long a text must fail instead.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    @property
    def width(self) -> int:
        return int(self._tokens.shape[1])

    def encode(self, sentences: Sequence[str]) -> Encoded:
        ids = [self._tokenizer.encode(sentence).ids for sentence in sentences]
        by_length = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        vectors = np.empty((len(ids), self.width), np.float32)
        facts = np.empty(len(ids), np.float32)
        for start in range(0, len(ids), self._batch):
            batch = by_length[start : start + self._batch]
            vectors[batch], facts[batch] = self._run([ids[index] for index in batch])
        if not (np.isfinite(vectors).all() and np.isfinite(facts).all()):
            # No threshold is ever reached by NaN, so it would read as "nothing found".
            raise FloatingPointError
        return Encoded(unit(vectors), facts)

    def word_vector(self, word: str) -> Vectors:
        """A static vector: the mean of the word's token embeddings."""
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        vector: Vectors = self._tokens[ids].sum(axis=0, dtype=np.float32) / max(1, len(ids))
        return vector

    def _run(self, batch: list[list[int]]) -> list[Vectors]:
        shape = (len(batch), max(map(len, batch)))
        token_vectors = np.zeros((*shape, self.width), np.float32)
        mask = np.zeros(shape, np.float32)
        for row, ids in enumerate(batch):
            token_vectors[row, : len(ids)] = self._tokens[ids]
            mask[row, : len(ids)] = 1
        return list(self._session.run(None, {"token_vectors": token_vectors, "mask": mask}))
