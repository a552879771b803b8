"""Runs a BERT or RoBERTa model that is published as safetensors, on CTranslate2 and in 8-bit form."""

import hashlib
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from memgov.core.home import data_root
from memgov.store.hub import model_files

FILES = ("model.safetensors", "tokenizer.json", "config.json")


def encoder_of(name: str) -> Any:
    import ctranslate2

    return ctranslate2.Encoder(str(converted(name)), inter_threads=2, intra_threads=1)


def converted(name: str) -> Path:
    """Returns the folder that holds the model in CTranslate2's 8-bit form, and makes it the first time."""
    weights, _, config = model_files(name, FILES)
    identity = f"{weights.resolve()} {weights.stat().st_mtime_ns}"
    folder = data_root() / "models" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch) / "model").mkdir()
            _convert(weights, json.loads(config.read_text()), made)
            with suppress(OSError):  # another process got there first
                made.rename(folder)
    return folder


def _convert(path: Path, config: dict[str, Any], folder: Path) -> None:
    """Fills in CTranslate2's description of an encoder, since the library's own converter needs PyTorch."""
    from ctranslate2 import specs
    from safetensors.numpy import load_file

    family = config["model_type"]
    if family not in ("bert", "roberta"):
        raise ValueError("Only BERT and RoBERTa models can be run.")
    weights = {key.removeprefix(f"{family}."): value for key, value in load_file(path).items()}

    def fill(layer: Any, *names: str) -> None:
        weight, bias = (
            np.concatenate([weights.pop(f"{each}.{part}") for each in names]) for part in ("weight", "bias")
        )
        if names[0].endswith("LayerNorm"):
            layer.gamma, layer.beta = weight, bias
        else:
            layer.weight, layer.bias = weight, bias

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for table, kind in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        table.weight = weights[f"embeddings.{kind}_embeddings.weight"]
    first_position = config["pad_token_id"] + 1 if family == "roberta" else 0
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first_position:]
    fill(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        fill(layer.self_attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        fill(layer.self_attention.linear[1], f"{at}.attention.output.dense")
        fill(layer.self_attention.layer_norm, f"{at}.attention.output.LayerNorm")
        fill(layer.ffn.linear_0, f"{at}.intermediate.dense")
        fill(layer.ffn.linear_1, f"{at}.output.dense")
        fill(layer.ffn.layer_norm, f"{at}.output.LayerNorm")
    model = specs.TransformerEncoderModelSpec(encoder, pooling_layer=True)
    pooler, head = (
        ("classifier.dense", "classifier.out_proj") if family == "roberta" else ("pooler.dense", "classifier")
    )
    fill(model.pooler_dense, pooler)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.register_vocabulary([str(number) for number in range(config["vocab_size"])])  # it is given ids, not words
    model.config.unk_token = model.config.bos_token = model.config.eos_token = "0"
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(folder))
    if f"{head}.weight" in weights:  # an embedding model has none
        np.savez(folder / "head.npz", weight=weights[f"{head}.weight"], bias=weights[f"{head}.bias"])
