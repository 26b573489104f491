"""Readable names for a sentence's tokens."""

import itertools
import re
from collections.abc import Iterable

from keras_transformer.base.terminal import printable
from keras_transformer.text.normalization import SPACE_MARK

_BYTE = re.compile("<0x[0-9A-F]{2}>")


def label_pieces(pieces: Iterable[str]) -> list[str]:
    """Return a label for each piece. The byte pieces of a character are named after it, as in "猫 2/3"."""
    labels: list[str] = []
    for are_bytes, run in itertools.groupby(pieces, lambda piece: bool(_BYTE.fullmatch(piece))):
        group = list(run)
        labels += _label_bytes(bytes(int(piece[1:-1], 16) for piece in group)) if are_bytes else group
    return [printable(label) for label in labels]


def _label_bytes(data: bytes) -> list[str]:
    labels = []
    for character in data.decode("utf-8", "surrogateescape"):
        own = character.encode("utf-8", "surrogateescape")
        if "\udc80" <= character <= "\udcff":  # A byte that belongs to no character.
            labels.append(f"<0x{own[0]:02X}>")
        elif len(own) == 1:
            labels.append(character.replace(" ", SPACE_MARK))
        else:
            labels += [f"{character} {part}/{len(own)}" for part in range(1, len(own) + 1)]
    return labels
