"""A quick test for a plain sentence, which the stage would pass on unchanged. Most sentences then need no other work.

The test looks only at each two neighbours. Whatever it does not know goes through the whole stage.
"""

import functools
from enum import IntEnum

import numpy as np

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.characters import CharacterClasses
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.spans import find_words
from keras_transformer.text.stage.symbols import END


class _Plain(IntEnum):
    OTHER = 0
    END = 1
    LETTER = 2
    DIGIT = 3
    SPACE = 4
    INNER_MARK = 5
    COLON = 6
    STOP = 7


_IN_A_WORD = (_Plain.LETTER, _Plain.DIGIT)
_MAY_FOLLOW = {
    _Plain.END: (_Plain.LETTER,),
    _Plain.LETTER: tuple(_Plain)[1:],
    _Plain.DIGIT: tuple(_Plain)[1:],
    _Plain.SPACE: _IN_A_WORD,
    _Plain.INNER_MARK: (*_IN_A_WORD, _Plain.SPACE),
    _Plain.COLON: (_Plain.SPACE,),
    _Plain.STOP: (_Plain.END,),
}
_IS_UNUSUAL = np.array([after not in _MAY_FOLLOW.get(before, ()) for before in _Plain for after in _Plain], np.int32)
_TWO_DIGITS = np.array([before == after == _Plain.DIGIT for before in _Plain for after in _Plain], np.int32)
_FULL_WIDTH = "，；：？！"
_LETTER = r"[[\p{L}\p{Mn}\p{Mc}]&&\p{NFKC_QC=Yes}--[\p{Extended_Pictographic}\p{Default_Ignorable_Code_Point}]]"


def unusual(xp: Arrays, texts: Vector, glossary: Dictionary, forms: Dictionary, protects_digits: bool) -> Vector:
    """Return a number above 0 for each element after the first that keeps its row from being a plain sentence."""
    classes = xp.classify(_classes("".join(mark for mark in _FULL_WIDTH if mark in forms.entries)), texts)
    table = _IS_UNUSUAL | _TWO_DIGITS if protects_digits else _IS_UNUSUAL
    found = xp.table(table)[classes[:-1] * len(_Plain) + classes[1:]]
    return found + find_words(xp, glossary, texts)[1:] if glossary else found


@functools.cache
def _classes(replaced: str) -> CharacterClasses:
    return CharacterClasses(
        {
            _Plain.OTHER: f"[\0{replaced}]",
            _Plain.END: chr(END),
            _Plain.LETTER: _LETTER,
            _Plain.DIGIT: "[0-9]",
            _Plain.SPACE: " ",
            _Plain.INNER_MARK: r"[,;'’\-，；：،]",
            _Plain.COLON: ":",
            _Plain.STOP: "[.!?。！？؟।]",
        }
    )
