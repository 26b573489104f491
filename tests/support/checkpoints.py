"""Checkpoints in the Hugging Face layout, with random weights."""

import io
import itertools
import json

import numpy as np
import safetensors.numpy
import sentencepiece

T5_TASKS = {
    "summarization": {"prefix": "summarize: "},
    "translation_en_to_de": {"prefix": "translate English to German: "},
    "translation_en_to_fr": {"prefix": "in French: "},
}


def sentencepiece_model(sentences, size, **options):
    """With the library's defaults, as in OPUS-MT and T5: NFKC, and no byte fallback."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


class CheckpointFolder:
    """A checkpoint's files, to read and to change."""

    def __init__(self, path):
        self.path = path

    def json(self, name):
        return json.loads((self.path / name).read_text(encoding="utf-8"))

    def write(self, name, content):
        (self.path / name).write_text(json.dumps(content), encoding="utf-8")

    def update(self, name, changes):
        self.write(name, self.json(name) | changes)

    def weights(self):
        return safetensors.numpy.load_file(self.path / "model.safetensors")

    def update_weights(self, changes):
        """None removes a weight."""
        weights = {name: array for name, array in (self.weights() | changes).items() if array is not None}
        safetensors.numpy.save_file(weights, self.path / "model.safetensors")


def write_t5(path, sentences, pieces=None, **changes):
    """Write a T5 whose heads are together wider than the model, and whose table has spare rows."""
    folder, pieces = CheckpointFolder(path), pieces or {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    prefixes = [task["prefix"] for task in T5_TASKS.values()]
    (path / "spiece.model").write_bytes(sentencepiece_model([*sentences, *prefixes * 9], 100, **pieces))
    config = {
        **{"model_type": "t5", "vocab_size": 128, "d_model": 12, "d_kv": 9, "d_ff": 20, "num_heads": 2},
        **{"num_layers": 2, "num_decoder_layers": 1, "dropout_rate": 0.0, "task_specific_params": T5_TASKS},
        **{"relative_attention_num_buckets": 8, "relative_attention_max_distance": 10, **changes},
    }
    gated = config.get("feed_forward_proj", "").startswith("gated") or config["model_type"] == "mt5"
    shapes = {"shared.weight": (128, 12)} | ({"lm_head.weight": (128, 12)} if gated else {})
    for side, count, attentions in (("encoder", 2, ["Self"]), ("decoder", 1, ["Self", "EncDec"])):
        sublayers = [
            {f"{kind}Attention.{x}": (12, 18) if x == "o" else (18, 12) for x in "qkvo"} for kind in attentions
        ]
        inner = ("wi_0", "wi_1") if gated else ("wi",)
        sublayers.append({f"DenseReluDense.{name}": (20, 12) for name in inner} | {"DenseReluDense.wo": (12, 20)})
        for block, (number, sublayer) in itertools.product(range(count), enumerate(sublayers)):
            for name, shape in {**sublayer, "layer_norm": (12,)}.items():
                shapes[f"{side}.block.{block}.layer.{number}.{name}.weight"] = shape
        shapes[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = (8, 2)
        shapes[f"{side}.final_layer_norm.weight"] = (12,)
    random = np.random.default_rng(0)
    weights = {name: random.normal(len(shape) == 1, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    folder.write("config.json", config)
    safetensors.numpy.save_file(weights, path / "model.safetensors")
    return folder
