"""Imported Marian checkpoints against `transformers`, which also makes and briefly trains them.

If the folder DATA exists, the tokenizers are also compared on the lines of its `.en`, `.de` and `.zh` files.
"""

import io
import json
import os
import random
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
import torch
import transformers

import keras_transformer as kt
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.pretrained.marian.importer import load_marian
from keras_transformer.text.pieces import parse_model
from keras_transformer.translator.loading import load_translator

TOLERANCE = 1e-4
# English into Chinese, and into a made-up language: its words backwards, in capitals.
PAIRS = [
    (f">>cmn_Hans<< {english}", chinese)
    if number % 2
    else (f">>rev<< {english}", " ".join(english[:-1].upper().split()[::-1]))
    for number, (chinese, english) in enumerate(synthetic_pairs(4000))
]
HELD_OUT, TRAINING = PAIRS[:100], PAIRS[100:]
AWKWARD = [
    "Ｔｈｅ ﬁve\u00a0ｃａｔｓ，① ㍿ cafe\u0301…",
    "the 猫 and 老师 or 猫狗 жж 😀",
    "\t two  \u200b spaces\u3000\x01 ",
    ">>rev<<no space",
    ">>unheard<< of",
    "a tag >>rev<< inside",
]
SMALL = {"d_model": 48, "layers": 2, "attention_heads": 4, "ffn_dim": 96}
REAL = {"d_model": 512, "layers": 6, "attention_heads": 8, "ffn_dim": 2048}


def data_lines():
    folder = Path(os.environ.get("DATA") or "data")
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".en", ".de", ".zh"))
    return [line for file in files for line in file.read_text(encoding="utf-8").split("\n")[:3000] if line.strip()]


def sentencepiece_model(sentences, size, filled):
    """With the library's defaults, as in OPUS-MT. Made-up rare pieces fill a large vocabulary."""
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=iter(sentences), model_writer=trained, vocab_size=size, hard_vocab_limit=False, minloglevel=2
    )
    model, generator = parse_model(trained.getvalue()), random.Random(sentences[0])
    known = {piece.piece for piece in model.pieces}
    while filled and len(known) < size:
        text = generator.choice(["", "▁"]) + "".join(
            generator.choices(string.ascii_lowercase, k=generator.randint(3, 9))
        )
        if text not in known:
            known.add(text)
            model.pieces.add(piece=text, score=generator.uniform(-16, -12))
    return model


def write_vocabulary(path, models):
    """Number the pieces in an order of their own, and leave some out, as a cut by frequency does."""
    pieces = sorted({piece.piece for model in models for piece in model.pieces[3:]} - {"q", "z", "v"})
    random.Random(0).shuffle(pieces)
    pieces = ["</s>", "<unk>", *pieces, ">>cmn_Hans<<", ">>rev<<", "<pad>"]
    path.write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}), encoding="utf-8")
    return len(pieces)


def make_checkpoint(folder, shape, pieces, steps, rate, *, more_text=(), filled=False, separate=False, **options):
    sides = [[source.partition(" ")[2] for source, _ in TRAINING] + list(more_text), [target for _, target in TRAINING]]
    models = [sentencepiece_model(side, pieces, filled) for side in sides]
    for name, model in zip(("source.spm", "target.spm"), models, strict=True):
        (folder / name).write_bytes(model.SerializeToString())
    size = write_vocabulary(folder / "vocab.json", models)
    if separate:
        ids = json.loads((folder / "vocab.json").read_text(encoding="utf-8"))
        turned = {piece: size - 2 - number if 1 < number < size - 3 else number for piece, number in ids.items()}
        (folder / "target_vocab.json").write_text(json.dumps(turned), encoding="utf-8")
    settings = {"source_lang": "en", "target_lang": "mul", "separate_vocabs": separate}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings), encoding="utf-8")
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)

    sizes = {f"{side}_{name}": shape[name] for side in ("encoder", "decoder") for name in shape if name != "d_model"}
    usual = {"activation_function": "swish", "scale_embedding": True, "max_position_embeddings": 512}
    special = {"pad_token_id": size - 1, "decoder_start_token_id": size - 1}
    torch.manual_seed(0)
    model = transformers.MarianMTModel(
        transformers.MarianConfig(vocab_size=size, d_model=shape["d_model"], **sizes, **special, **usual | options)
    )
    model.generation_config.bad_words_ids = [[size - 1]]
    model.final_logits_bias.normal_(0, 0.3)
    optimizer, generator = torch.optim.Adam(model.parameters(), rate, (0.9, 0.98), fused=True), random.Random(0)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min(1, 8 * (step + 1) / steps)
        batch = encode(tokenizer, generator.sample(TRAINING, 16))
        batch["labels"][batch["labels"] == size - 1] = -100
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def encode(tokenizer, pairs):
    sources, targets = map(list, zip(*pairs, strict=True))
    return tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")


class Peer:
    def __init__(self, folder):
        self.tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
        self.model = transformers.MarianMTModel.from_pretrained(folder, dtype=torch.float32).eval()

    def assert_same_logits(self, translator, pairs):
        batch, pad_id = encode(self.tokenizer, pairs), self.tokenizer.pad_token_id
        labels = batch.pop("labels")
        target = self.model.prepare_decoder_input_ids_from_labels(labels)
        with torch.no_grad():
            expected = self.model(**batch, decoder_input_ids=target).logits.numpy()
        found = translator.model({"source": batch["input_ids"].numpy(), "target": target.numpy()}).numpy()
        difference = np.abs(found - expected)[labels.numpy() != pad_id].max()
        print(f"logits up to {np.abs(expected).max():.1f} differ by at most {difference:.1e}")
        assert difference < TOLERANCE

    def assert_same_ids(self, translator, texts):
        for tokenizer, side in zip(translator.tokenizers, ("text", "text_target"), strict=True):
            expected = self.tokenizer(**{side: texts})["input_ids"]
            assert [[*tokenizer.encode(text), tokenizer.end_id] for text in texts] == expected
            on_tensors = tokenizer.tokenize(texts).to_list()
            same = sum(ids == wanted[:-1] for ids, wanted in zip(on_tensors, expected, strict=True))
            print(f"{side}: the same ids on {len(texts):,} texts, and in TensorFlow Text on {same:,}")
            assert same >= 0.99 * len(texts)  # It may decide a tie differently.

    def greedy(self, texts, most_tokens=None):
        """With our rules that a half-trained model can meet: no unknown id, at least one token, our length limit."""
        rules = {"suppress_tokens": [self.tokenizer.unk_token_id], "min_new_tokens": 1}
        inputs = self.tokenizer(texts, padding=True, return_tensors="pt")
        limits = [most_tokens or 3 * (int(mask.sum()) - 1) + 16 for mask in inputs["attention_mask"]]
        rows = self.model.generate(**inputs, num_beams=1, max_new_tokens=max(limits) + 1, **rules)
        ids = [row[1 : limit + 1].tolist() for row, limit in zip(rows, limits, strict=True)]
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)


def greedy(translator, texts, most_tokens):
    """`transformers` strips the space of a last piece `▁`, and we keep it: see docs/pretrained.md."""
    return [
        found[0].text.rstrip()
        for found in translator.search(texts, 1, options=kt.SearchOptions(max_length=most_tokens))
    ]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("small"), SMALL, 200, 700, 0.004, dropout=0.0)


def test_small_model(small):
    peer, translator, (sources, targets) = Peer(small), load_marian(small), map(list, zip(*HELD_OUT, strict=True))
    peer.assert_same_ids(translator, [*sources, *targets, *AWKWARD])
    peer.assert_same_logits(translator, [*HELD_OUT, *((text, text) for text in AWKWARD), (" ".join(sources[:12]),) * 2])
    found = [best.text for best, *_ in translator.search(sources, 1)]
    print(f"{len(set(found))} distinct translations of {len(found)}, such as {sources[1]} → {found[1]}")
    assert found == peer.greedy(sources)
    assert len(set(found)) > 50


def test_saved_model(small, tmp_path):
    """It is loaded as TF Serving loads it."""
    kt.export.saved_model(load_marian(small, target_language="rev"), tmp_path / "1", beam=1)
    sources = [source for source, _ in HELD_OUT]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "1")).signature_def["greedy"]
        texts = [source.removeprefix(">>rev<< ") for source in sources]
        found = session.run(signature.outputs["translation"].name, {signature.inputs["text"].name: texts})
    assert [text.decode() for text in found] == Peer(small).greedy(sources)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("layout", ["zip", "legacy", "shards"])
def test_files_that_pytorch_wrote(small, tmp_path, dtype, layout):
    folder = shutil.copytree(small, tmp_path / "copy", ignore=shutil.ignore_patterns("*.safetensors"))
    peer = Peer(small)
    peer.model.to(dtype)
    if layout == "shards":
        peer.model.save_pretrained(folder, max_shard_size="50KB")
        assert len(list(folder.glob("*.safetensors"))) > 2
    else:
        torch.save(
            peer.model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=layout == "zip"
        )
    peer.model.float()
    for stack in (peer.model.model.encoder, peer.model.model.decoder):  # We compute the positions, without rounding.
        stack.embed_positions.weight.data.copy_(stack.embed_positions.create_weight())
    peer.assert_same_logits(load_marian(folder), HELD_OUT[:8])


@pytest.mark.parametrize(
    "options",
    [
        {"separate": True, "share_encoder_decoder_embeddings": False, "activation_function": "relu"},
        {"tie_word_embeddings": False, "scale_embedding": False, "activation_function": "gelu"},
    ],
    ids=["separate vocabularies", "untied and unscaled"],
)
def test_other_configurations(tmp_path, options):
    folder = make_checkpoint(tmp_path, SMALL | {"d_model": 45, "attention_heads": 3}, 200, 60, 0.004, **options)
    peer, translator, sources = Peer(folder), load_marian(folder), [source for source, _ in HELD_OUT[:20]]
    peer.assert_same_ids(translator, [*sources, *AWKWARD])
    peer.assert_same_logits(translator, HELD_OUT[:20])
    assert greedy(translator, sources, 12) == peer.greedy(sources, 12)


def test_commands_from_import_to_phone(small, cli, tmp_path):
    def run(*arguments, status=0, stdin=""):
        done = cli(*arguments, stdin=stdin.encode(), cwd=tmp_path)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    def write(name, lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    chinese = [(source.partition(" ")[2], target) for source, target in PAIRS if source.startswith(">>cmn")]
    write("pairs.tsv", map("\t".join, chinese[50:]))
    write("test.en", (source for source, _ in chinese[:50]))
    write("test.zh", (target for _, target in chinese[:50]))
    test, language = ("--source", "test.en", "--target", "test.zh"), ("--target-language", "cmn_Hans")

    run("import", small, "--out", "m.keras")
    run("export", "m.keras", "--format", "tflite", "--quantize", "int8", "--beam", 1, "--out", "m.tflite")
    assert "cmn_Hans, rev" in run("translate", "m.tflite", stdin="One cat.", status=1).stderr
    sources = [source for source, _ in HELD_OUT]
    found = run("translate", "m.tflite", stdin="\n".join(sources)).stdout.splitlines()
    same = sum(ours == theirs for ours, theirs in zip(found, Peer(small).greedy(sources), strict=True))
    print(f"int8 TFLite: {same} of {len(sources)} greedy translations are those of transformers")
    assert same >= 90

    settings = ("--set", "learning_rate=0.001", "--set", "warmup_steps=10", "--set", "batch_tokens=512")
    run("train", "--from", "m.keras", "--data", "pairs.tsv", "--steps", 100, *settings, *language, "--out", "run")
    before = json.loads(run("evaluate", "m.keras", *test, *language, "--beam", 1, "--json").stdout)["chrf"]
    after = json.loads(run("evaluate", "run", *test, "--beam", 1, "--json").stdout)["chrf"]
    print(f"fine-tuning: chrF from {before:.1f} to {after:.1f}")
    assert after > before + 1  # The same precision and search on both sides: with no learning they are equal.
    assert len(run("score", "m.keras", *test, *language).stdout.splitlines()) == 50


def test_real_shape(tmp_path):
    """The shape of opus-mt-en-de. Wide first weights and small steps keep its output dependent on its input."""
    lines = data_lines()
    folder = make_checkpoint(tmp_path, REAL, 30_000, 3, 2e-6, more_text=lines[::8], filled=True, init_std=0.07)
    load_marian(folder).save(tmp_path / "m.keras")
    peer, translator, sources = Peer(folder), load_translator(tmp_path / "m.keras"), [s for s, _ in HELD_OUT[:8]]
    print(f"{translator.model.count_params():,} parameters, {translator.target_tokenizer.vocabulary_size:,} ids")
    peer.assert_same_ids(translator, [*sources, *AWKWARD, *lines])
    peer.assert_same_logits(translator, HELD_OUT[:8])
    found = greedy(translator, sources, 12)
    print(f"{len(set(found))} distinct translations of {len(found)}, such as {found[0]}")
    assert found == peer.greedy(sources, 12)
    assert len(set(found)) > 1
    del peer

    report = kt.export.tflite(translator, tmp_path / "m.tflite", beam=1, quantize="int8", samples=sources)
    print(f"int8 TFLite: {report}")
    assert report.size < 1.1 * translator.model.count_params()
