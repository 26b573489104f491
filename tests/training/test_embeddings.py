import numpy as np
import pytest
import safetensors.numpy
import sentencepiece
from checkpoints import CheckpointFolder, sentencepiece_model

import keras_transformer as kt
from keras_transformer.errors import ModelError
from keras_transformer.pretrained.piece_vectors import read_piece_vectors
from keras_transformer.training.embeddings import start_embeddings

WIDTH = 96


@pytest.fixture
def encoder(pairs, tmp_path):
    """An encoder in XLM-R's layout, whose rows are not in SentencePiece's order. Returns it and its pieces' vectors."""
    model = sentencepiece_model([text for pair in pairs[:300] for text in pair], 400)
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = [processor.IdToPiece(index) for index in reversed(range(processor.GetPieceSize()))]
    table = np.random.default_rng(0).normal(size=(len(pieces) + 2, WIDTH)).astype(np.float32)
    folder = CheckpointFolder(tmp_path)
    (tmp_path / "sentencepiece.bpe.model").write_bytes(model)
    folder.write("config.json", {"vocab_size": len(table), "hidden_size": WIDTH})
    folder.write("tokenizer.json", {"model": {"vocab": [[piece, -1.0] for piece in pieces]}})
    safetensors.numpy.save_file({"roberta.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    return folder, dict(zip(pieces, table, strict=False))


def test_a_piece_gets_the_mean_of_the_encoders_pieces_for_its_text(encoder):
    folder, known = encoder
    found = read_piece_vectors(str(folder.path))(["▁the", "▁the.", ".", "Ж"])
    np.testing.assert_allclose(found, [known["▁the"], (known["▁the"] + known["."]) / 2, known["."], np.zeros(WIDTH)])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sentencepiece.bpe.model", None, "has no sentencepiece.bpe.model"),
        ("sentencepiece.bpe.model", "damage", "is damaged"),
        ("tokenizer.json", '{"model": {"vocab": {"word": 0}}}', "of another kind"),
        ("config.json", '{"vocab_size": 3, "hidden_size": 96}', "more pieces than the model"),
    ],
)
def test_another_kind_of_checkpoint_is_named(encoder, name, content, message):
    path = encoder[0].path / name
    path.unlink() if content is None else path.write_text(content, encoding="utf-8")
    with pytest.raises(ModelError, match=message):
        read_piece_vectors(str(path.parent))


def test_translations_start_close_together_at_the_usual_scale(tokenizers):
    """Here the nth pieces of the two sides mean the same, but each side has an offset that tells its language."""
    sizes = [tokenizer.vocabulary_size for tokenizer in tokenizers]
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 64, "inner_width": 8}
    model = kt.Transformer.from_preset("tiny", sizes[0], target_vocabulary_size=sizes[1], **shape)
    tables = model.source_embedding.table, model.target_embedding.table
    before, random = [table.numpy() for table in tables], np.random.default_rng(0)
    meanings = random.normal(size=(max(sizes), WIDTH))
    start_embeddings(model, tokenizers, lambda pieces: meanings[: len(pieces)] + 3 * random.normal(size=WIDTH))

    first = 4 + 256  # Special ids and bytes have no text, and stay random.
    source, target = (table.numpy()[first : min(sizes)] for table in tables)
    assert np.mean((source @ target.T).argmax(axis=1) == np.arange(len(source))) > 0.95
    assert np.linalg.norm(source, axis=1).mean() == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(tables[0].numpy()[:first], before[0][:first])


def test_train_names_a_missing_encoder_before_it_writes_anything(cli, pairs, tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs[:40]), encoding="utf-8")
    done = cli("train", "--data", "pairs.tsv", "--set", "embeddings_from=./absent", "--out", "run", cwd=tmp_path)
    assert done.returncode == 1 and "./absent is neither a folder nor" in done.stderr
    assert not (tmp_path / "run").exists()
