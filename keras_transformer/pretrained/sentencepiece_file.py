"""A checkpoint's SentencePiece model. Unlike one in a `.keras` file it has no checksum, so all of it is checked."""

from pathlib import Path

from keras_transformer.errors import ModelError
from keras_transformer.text.model_check import check_rules
from keras_transformer.text.tokenizer import Tokenizer


def read_sentencepiece_file(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer(path.read_bytes())
        check_rules(tokenizer.model_proto)
    except ModelError as error:
        raise ModelError(f"{path} is not a SentencePiece model, or is damaged. Download it again.") from error
    return tokenizer
