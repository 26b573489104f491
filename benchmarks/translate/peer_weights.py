"""Write what `peer.py` reads: a translator's tokenizers, and its weights under the names of CTranslate2's spec."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.runtime.limits import SPARE_TOKENS
from keras_transformer.translator.translator import Translator


def write_peer_weights(translator: Translator, folder: Path) -> None:
    model, config = translator.model, translator.model.config
    longest = translator.max_translation_length + 1
    positions = np.asarray(model.positions(np.zeros((1, longest, config.width), np.float32)))[0]
    weights = {
        "encoder.embeddings.0.weight": model.source_embedding.table.numpy(),
        "decoder.embeddings.weight": model.target_embedding.table.numpy(),
        "decoder.projection.weight": model.projection.embedding.table.numpy(),
    }

    def norm(name: str, layer: Any) -> None:
        weights.update({f"{name}.gamma": layer.gamma.numpy(), f"{name}.beta": layer.beta.numpy()})

    def linear(name: str, *layers: Any) -> None:
        weights[f"{name}.weight"] = np.concatenate([layer.kernel.numpy().T for layer in layers])
        weights[f"{name}.bias"] = np.concatenate([layer.bias.numpy() for layer in layers])

    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        weights[f"{side}.position_encodings.encodings"] = positions
        if config.norm_first:
            norm(f"{side}.layer_norm", stack.norm)
        for index, block in enumerate(stack.blocks):
            name, own = f"{side}.layer.{index}", block.self_attention
            norm(f"{name}.self_attention.layer_norm", block.self_attention_residual.norm)
            linear(f"{name}.self_attention.linear.0", own.query_dense, own.key_dense, own.value_dense)
            linear(f"{name}.self_attention.linear.1", own.output_dense)
            norm(f"{name}.ffn.layer_norm", block.feed_forward_residual.norm)
            linear(f"{name}.ffn.linear_0", block.feed_forward.inner_dense)
            linear(f"{name}.ffn.linear_1", block.feed_forward.output_dense)
            if side == "decoder":
                cross = block.cross_attention
                norm(f"{name}.attention.layer_norm", block.cross_attention_residual.norm)
                linear(f"{name}.attention.linear.0", cross.query_dense)
                linear(f"{name}.attention.linear.1", cross.key_dense, cross.value_dense)
                linear(f"{name}.attention.linear.2", cross.output_dense)

    np.savez(folder / "weights.npz", allow_pickle=False, **weights)


def write_peer_settings(translator: Translator, folder: Path) -> None:
    config = translator.model.config
    folder.mkdir(parents=True, exist_ok=True)
    for side, tokenizer in zip(("source", "target"), translator.tokenizers, strict=True):
        (folder / f"{side}.model").write_bytes(tokenizer.model_proto)
    shape = {
        "layers": [config.encoder_layers, config.decoder_layers],
        "num_heads": config.num_heads,
        "pre_norm": config.norm_first,
        "activation": config.activation,
        "length_ratio": translator.length_ratio,
        "spare_tokens": SPARE_TOKENS,
        "prompt": translator.prompt or "",
    }
    (folder / "shape.json").write_text(json.dumps(shape), encoding="utf-8")


def write_vocabulary_map(translator: Translator, shortlist: Shortlist, folder: Path) -> None:
    """A line has a source piece, a tab, and the target pieces that it allows. With no piece, they always are."""
    source, target = translator.tokenizers
    lines = ["\t" + " ".join(map(target.piece, shortlist.usual.tolist()))]
    copies = enumerate(shortlist.copies.tolist())
    lines += [f"{source.piece(token)}\t{target.piece(copy)}" for token, copy in copies if copy >= 0]
    (folder / "vmap.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
