import shutil

import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
from checkpoints import CheckpointFolder, sentencepiece_model, write_t5

from keras_transformer.pretrained.families import load_pretrained
from keras_transformer.pretrained.marian.importer import load_marian

WIDTH, INNER_WIDTH = 12, 20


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


@pytest.fixture(scope="session")
def marian_original(pairs, tmp_path_factory):
    """A multilingual checkpoint with random weights. Its joint vocabulary lacks the source's piece `猫`."""
    folder, pieces = (
        CheckpointFolder(tmp_path_factory.mktemp("marian")),
        {"<unk>", "</s>", ">>eng<<", ">>cmn_Hant<<", "жж"},
    )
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
    return CheckpointFolder(shutil.copytree(marian_original.path, tmp_path / "marian"))


@pytest.fixture(scope="session")
def marian(marian_original):
    return load_marian(marian_original.path)


@pytest.fixture(scope="session")
def english(pairs):
    return [target for _, target in pairs[:300]]


@pytest.fixture(scope="session")
def t5_original(english, tmp_path_factory):
    return write_t5(tmp_path_factory.mktemp("t5"), english)


@pytest.fixture(scope="session")
def t5(t5_original):
    return load_pretrained(t5_original.path, target_language="de")
