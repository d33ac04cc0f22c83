"""Turns an exported graph and the published weights into a model that runs. No torch is needed."""

import logging
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors import safe_open

_INPUTS = ("token_vectors", "mask")
_TOKEN_TABLE = "embeddings.word_embeddings.weight"


def build_encoder(graph: Path, weights: Path, folder: Path, *, quantise: bool) -> None:
    model = onnx.load(graph)
    with safe_open(weights / "model.safetensors", framework="numpy") as tensors:
        np.save(folder / "tokens.npy", tensors.get_tensor(_TOKEN_TABLE).astype(np.float16))
        for weight in [value for value in model.graph.input if value.name not in _INPUTS]:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(weight.type.tensor_type.elem_type)
            array = tensors.get_tensor(weight.name).astype(dtype)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, weight.name))
            model.graph.input.remove(weight)
    onnx.save(model, folder / "model.onnx")
    if quantise:
        _quantise(folder / "model.onnx")
    shutil.copyfile(weights / "tokenizer.json", folder / "tokenizer.json")


def _quantise(path: Path) -> None:
    # The quantiser sees a weight only once its transposition has been folded into it.
    folded = path.with_name("folded.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    # It advises folding first, on the root logger, whether or not that was done.
    logging.disable(logging.WARNING)
    try:
        # Seven-bit weights cannot saturate on processors without VNNI, so all CPUs agree.
        quantize_dynamic(
            folded,
            path,
            op_types_to_quantize=["MatMul"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )
    finally:
        logging.disable(logging.NOTSET)
    folded.unlink()
