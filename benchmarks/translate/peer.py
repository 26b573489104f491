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
        batch: int = 0,
    ) -> None:
        self._source, self._target = _tokenizers(Path(folder))
        self._shape = json.loads(Path(folder, "shape.json").read_text(encoding="utf-8"))
        self._beam, self._fixed_length, self._batch = beam, fixed_length, batch
        self._translator = ctranslate2.Translator(
            str(Path(folder, precision)), compute_type=precision, inter_threads=workers, intra_threads=threads
        )

    def translate(self, sentences: list[str]) -> list[str]:
        pieces = [self._source.encode(sentence, out_type=str) for sentence in sentences]
        limit = self._shape["length_ratio"] * max(map(len, pieces)) + self._shape["spare_tokens"]
        results = self._translator.translate_batch(
            pieces,
            max_batch_size=self._batch,
            beam_size=self._beam,
            length_penalty=_LENGTH_PENALTY,
            min_decoding_length=limit if self._fixed_length else 1,
            max_decoding_length=limit,
        )
        return [self._target.decode(result.hypotheses[0]) for result in results]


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
