import io
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import sentencepiece

from keras_transformer.pretrained.marian.importer import load_marian

WIDTH, INNER_WIDTH = 12, 20


def sentencepiece_model(sentences, size):
    """With the library's defaults, as in OPUS-MT: NFKC, and no byte fallback."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=iter(sentences), model_writer=model, vocab_size=size, hard_vocab_limit=False, minloglevel=2
    )
    return model.getvalue()


def random_weights(size):
    shapes = {"model.shared.weight": (size, WIDTH), "final_logits_bias": (1, size)}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        layers = {"fc1": (INNER_WIDTH, WIDTH), "fc2": (WIDTH, INNER_WIDTH), "final_layer_norm": (WIDTH,)}
        for name in attentions:
            layers |= {f"{name}.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
            layers[f"{name}_layer_norm"] = (WIDTH,)
        for name, shape in layers.items():
            shapes[f"model.{side}.layers.0.{name}.weight"] = shape
            shapes[f"model.{side}.layers.0.{name}.bias"] = shape[:1]
    random = np.random.default_rng(0)
    return {
        name: random.normal(name.endswith("norm.weight"), 0.4, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


class MarianFolder:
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


@pytest.fixture(scope="session")
def marian_original(pairs, tmp_path_factory):
    """A multilingual checkpoint with random weights. Its joint vocabulary lacks the source's piece `猫`."""
    folder, pieces = MarianFolder(tmp_path_factory.mktemp("marian")), {"<unk>", "</s>", ">>eng<<", ">>cmn_Hant<<", "жж"}
    for name, sentences in zip(("source.spm", "target.spm"), zip(*pairs[:300], strict=True), strict=True):
        (folder.path / name).write_bytes(model := sentencepiece_model(sentences, 100))
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces.update(map(processor.IdToPiece, range(3, len(processor))))
    pieces.remove("猫")
    ids = {piece: number for number, piece in enumerate([*sorted(pieces), "<pad>"])}
    sizes = {"layers": 1, "ffn_dim": INNER_WIDTH, "attention_heads": 2}
    config = {
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **dict.fromkeys(("pad_token_id", "decoder_start_token_id"), ids["<pad>"]),
        "eos_token_id": ids["</s>"],
        "model_type": "marian",
        "vocab_size": len(ids),
        "d_model": WIDTH,
        "max_position_embeddings": 32,
        "activation_function": "swish",
        "scale_embedding": True,
    }
    folder.write("vocab.json", ids)
    folder.write("config.json", config)
    folder.write("tokenizer_config.json", {"source_lang": "zho", "target_lang": "mul"})
    safetensors.numpy.save_file(random_weights(len(ids)), folder.path / "model.safetensors")
    return folder


@pytest.fixture
def marian_folder(marian_original, tmp_path):
    return MarianFolder(shutil.copytree(marian_original.path, tmp_path / "marian"))


@pytest.fixture(scope="session")
def marian(marian_original):
    return load_marian(marian_original.path)
