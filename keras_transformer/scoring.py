"""BLEU and chrF, from sacreBLEU."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics import BLEU, CHRF

_IDEOGRAPH_OR_KANA = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_LETTER = re.compile(r"[^\W\d_]")


class Scores(NamedTuple):
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str


def score_translations(translations: Sequence[str], references: Sequence[str]) -> Scores:
    """Score a corpus against one reference a line."""
    # `force` only silences sacreBLEU's remark about text that looks tokenised already.
    bleu, chrf = BLEU(tokenize=_bleu_tokenizer(references), force=True), CHRF()
    values = [metric.corpus_score(translations, [references]).score for metric in (bleu, chrf)]
    return Scores(values[0], values[1], str(bleu.get_signature()), str(chrf.get_signature()))


def _bleu_tokenizer(references: Sequence[str]) -> str:
    """Choose by the script, since a model's languages may be unknown. Japanese is scored by character."""
    text = "".join(references)
    unspaced = len(_IDEOGRAPH_OR_KANA.findall(text))
    if 3 * unspaced <= len(_LETTER.findall(text)):
        return "13a"
    return "char" if 5 * len(_KANA.findall(text)) > unspaced else "zh"
