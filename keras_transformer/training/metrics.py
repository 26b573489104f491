"""BLEU and chrF, their confidence intervals and paired tests, all from sacreBLEU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers.tokenizer_spm import SPM_MODELS
from sacrebleu.utils import SACREBLEU_DIR

from keras_transformer.errors import SettingsError

_LETTER = regex.compile(r"\p{Letter}")
_IDEOGRAPH = regex.compile(r"\p{Han}")
# The other scripts with no spaces between words. Unicode's class SA has Thai, Lao, Khmer, Burmese and the Tai scripts.
_OTHER_UNSPACED = regex.compile(
    r"[\p{Line_Break=SA}\p{scx=Hiragana}\p{scx=Katakana}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}\p{Buginese}\p{Batak}]"
)


class Scores(NamedTuple):
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str


class Estimate(NamedTuple):
    """The 95% confidence interval is `mean` ± `ci`. `difference` and `p_value` compare with the first system."""

    score: float
    mean: float
    ci: float
    difference: float
    p_value: float
    signature: str


def score_translations(translations: Sequence[str], references: Sequence[str], tokenize: str | None = None) -> Scores:
    """Score a corpus against one reference a line. By default, the references' script chooses BLEU's tokenizer."""
    bleu, chrf = _bleu(tokenize or _bleu_tokenizer(references)), CHRF()
    values = [metric.corpus_score(translations, [references]).score for metric in (bleu, chrf)]
    return Scores(values[0], values[1], str(bleu.get_signature()), str(chrf.get_signature()))


def bootstrap(
    systems: Sequence[Sequence[str]], references: Sequence[str], tokenize: str | None = None
) -> list[dict[str, Estimate]]:
    """Return the `bleu` and `chrf` of each system's translations, by paired bootstrap resampling (Koehn 2004)."""
    metrics = {"bleu": _bleu(tokenize or _bleu_tokenizer(references)), "chrf": CHRF()}
    signatures, results = PairedTest([("", system) for system in systems], metrics, [references], test_type="bs")()
    estimates: list[dict[str, Estimate]] = [{} for _ in systems]
    for metric, (name, signature) in zip(metrics, signatures.items(), strict=True):
        column: list[Any] = results[name]
        for found, result in zip(estimates, column, strict=True):
            difference = result.score - column[0].score
            # sacreBLEU counts only the resamples that differ by more than this, so it gives a copy p = 0.001.
            p_value = result.p_value if difference else 1.0
            numbers = result.score, float(result.mean), float(result.ci), difference, p_value
            found[metric] = Estimate(*numbers, str(signature))
    return estimates


def check_tokenizer(name: str) -> None:
    """Raise unless sacreBLEU has this tokenizer and can use it as things are, with no download."""
    if name not in BLEU.TOKENIZERS:
        raise SettingsError(f'sacreBLEU has no tokenizer "{name}". It has: {", ".join(BLEU.TOKENIZERS)}.')
    if name in SPM_MODELS:
        url = SPM_MODELS[name]["url"]
        file = Path(SACREBLEU_DIR, "models", url.rpartition("/")[2])
        if not file.exists():
            raise SettingsError(f"The tokenizer {name} needs a model that is not here. Download {url} to {file}.")
    try:
        _bleu(name)
    except (RuntimeError, OSError) as error:  # For an absent package, sacreBLEU's message says what to install.
        raise SettingsError(f"The tokenizer {name} cannot be used. {' '.join(str(error).split())}") from error


def _bleu(tokenize: str) -> BLEU:
    # `force` only silences sacreBLEU's remark about text that looks tokenised already.
    return BLEU(tokenize=tokenize, force=True)


def _bleu_tokenizer(references: Sequence[str]) -> str:
    """Choose by the script, since a model's languages may be unknown. Only Chinese has a tokenizer of its own."""
    letters = "".join(_LETTER.findall("".join(references)))
    ideographs, others = len(_IDEOGRAPH.findall(letters)), len(_OTHER_UNSPACED.findall(letters))
    if 3 * (ideographs + others) <= len(letters):
        return "13a"
    return "char" if 5 * others > ideographs + others else "zh"
