"""CTranslate2 from text to text. This runs in the peer's own environment, which lacks keras_transformer.

Its commands are `convert FOLDER`, for what `peer_weights.py` wrote there, and `translate OPTIONS_AS_JSON FILE`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import sentencepiece

# CTranslate2 divides a score by length^alpha. Near ten tokens, this alpha has the slope of ((5 + length) / 6)^0.6.
# T5 gets the default of 1.
_LENGTH_PENALTY = 0.4


class Peer:
    """With `fixed_length`, every output is as long as our limit, which is where random weights take ours."""

    def __init__(
        self,
        folder: str,
        precision: str,
        beam: int,
        fixed_length: bool = False,
        workers: int = 1,
        threads: int = 1,
        batch: int = 1,
    ) -> None:
        self._source, self._target = _tokenizers(Path(folder))
        self._shape = json.loads(Path(folder, "shape.json").read_text(encoding="utf-8"))
        self._beam, self._fixed_length, self._batch = beam, fixed_length, batch
        # Its converter for `transformers` leaves the end token to the caller.
        self._end, self._length_penalty = (["</s>"], 1.0) if self._shape["prompt"] else ([], _LENGTH_PENALTY)
        self._has_map = Path(folder, precision, "vmap.txt").exists()
        self._translator = ctranslate2.Translator(
            str(Path(folder, precision)), compute_type=precision, inter_threads=workers, intra_threads=threads
        )

    def translate(self, sentences: list[str]) -> list[str]:
        pieces = [self._source.encode(self._shape["prompt"] + text, out_type=str) + self._end for text in sentences]
        order = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
        batches = [order[start : start + self._batch] for start in range(0, len(order), self._batch)]
        # Its length limit holds for a whole call. So each batch is a call, as our limit follows each sentence.
        calls = [self._start([pieces[index] for index in batch], wait=len(batches) == 1) for batch in batches]
        results = [result if len(batches) == 1 else result.result() for call in calls for result in call]
        found = dict(zip(order, results, strict=True))
        return [self._target.decode(found[index].hypotheses[0]) for index in range(len(pieces))]

    def _start(self, pieces: list[list[str]], wait: bool) -> list[Any]:
        limit = self._shape["length_ratio"] * len(pieces[0]) + self._shape["spare_tokens"]
        return self._translator.translate_batch(
            pieces,
            asynchronous=not wait,
            beam_size=self._beam,
            length_penalty=self._length_penalty,
            min_decoding_length=limit if self._fixed_length else 1,
            max_decoding_length=limit,
            use_vmap=self._has_map,
        )


def convert(folder: Path) -> None:
    shape = json.loads((folder / "shape.json").read_text(encoding="utf-8"))
    activations = ctranslate2.specs.Activation
    activation = {"relu": activations.RELU, "gelu": activations.GELU, "swish": activations.SWISH}[shape["activation"]]
    source, target = ([side.id_to_piece(index) for index in range(len(side))] for side in _tokenizers(folder))
    for precision in ("float32", "int8"):
        spec = ctranslate2.specs.TransformerSpec.from_config(
            tuple(shape["layers"]), shape["num_heads"], pre_norm=shape["pre_norm"], activation=activation
        )
        with np.load(folder / "weights.npz") as weights:
            for name, value in weights.items():
                *parents, leaf = name.split(".")
                owner = spec
                for parent in parents:
                    owner = owner[int(parent)] if parent.isdigit() else getattr(owner, parent)
                setattr(owner, leaf, value)
        spec.config.add_source_eos = True
        spec.config.layer_norm_epsilon = 1e-5
        spec.register_source_vocabulary(source)
        spec.register_target_vocabulary(target)
        spec.validate()
        spec.optimize(quantization=precision)
        (folder / precision).mkdir(exist_ok=True)
        spec.save(str(folder / precision))


def _tokenizers(folder: Path) -> list[Any]:
    return [sentencepiece.SentencePieceProcessor(str(folder / f"{side}.model")) for side in ("source", "target")]


if __name__ == "__main__":
    if sys.argv[1] == "convert":
        convert(Path(sys.argv[2]))
    else:
        lines = Path(sys.argv[3]).read_text(encoding="utf-8").removesuffix("\n").split("\n")
        print(*Peer(**json.loads(sys.argv[2])).translate(lines), sep="\n")
