"""Train on the synthetic corpus, export, and translate sentences that training never saw."""

from pathlib import Path

from keras_transformer import export
from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.terminal import say
from keras_transformer.data.corpus import read_pairs
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.errors import DataError
from keras_transformer.training.run import train
from keras_transformer.translator.loading import load_translator

_PAIRS, _UNSEEN, _SHOWN = 10_000, 100, 5
_SETTINGS = {
    "languages": "zh,en",
    "encoder_layers": 2,
    "decoder_layers": 2,
    "dropout": 0.0,
    "batch_tokens": 1024,
    "warmup_steps": 100,
    "learning_rate": 0.004,
    "validate_every": 100,
    "samples": 0,
    "steps": 900,
}


def run_demo(out: Path) -> None:
    """What an earlier demo left in `out` is used again, never replaced."""
    pairs = synthetic_pairs(_UNSEEN + _PAIRS)
    unseen, corpus = pairs[:_UNSEEN], out / "synthetic.tsv"
    content = "".join(f"{source}\t{target}\n" for source, target in pairs[_UNSEEN:]).encode()
    if not corpus.exists():
        with atomic_path(corpus) as draft:
            draft.write_bytes(content)
    elif corpus.read_bytes() != content:
        raise DataError(f"{corpus} exists and is not the demo's corpus. Choose another folder with --out.")
    say(f"The corpus is synthetic: {_PAIRS:,} pairs from a toy grammar. The model learns that grammar, not Chinese.")

    model = train(read_pairs(corpus), None, out / "run", _SETTINGS)
    translator = load_translator(model)
    exports = {out / "saved_model" / "1": export.saved_model, out / "demo.tflite": export.tflite}
    for path, write in exports.items():
        say(f"Keeping {path}." if path.exists() else f"Exporting {path}.")
        if not path.exists():
            write(translator, path)

    sources = [source for source, _ in unseen]
    print("Synthetic sentences that were not trained on:")
    for source, translation in zip(sources, translator.translate(sources[:_SHOWN]), strict=False):
        print(f"  {source}  →  {translation}")
    for path in (model, *exports):
        results = load_translator(path).search(sources)
        right = sum(options[0].text == target for options, (_, target) in zip(results, unseen, strict=True))
        print(f"{right} of {len(unseen)} are exactly right with {path}")
    print(f"Try: echo {sources[_SHOWN]} | keras-transformer translate {out / 'demo.tflite'}")
