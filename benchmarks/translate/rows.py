"""The benchmark's rows. A model is exported when the first row needs it."""

import argparse
import functools
import itertools
import operator
import sys
from typing import NamedTuple

from benchmarks.translate import latency, limits, models, uncached, whole_file
from benchmarks.translate.tables import bleu_of_both, print_table, search_name
from keras_transformer.base.terminal import say
from keras_transformer.decoding.options import DEFAULT_BEAM
from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.pretrained.families import load_pretrained
from keras_transformer.translator.loading import load_translator

# Float32 greedy search differs between the engines only at near ties.
_LEAST_AGREEMENT = 0.98
_NEWS = "newstest2014/newstest2014"
_SHORTLIST_CORPUS = ("newstest2013/newstest2013.de", "multi30k/train.de")
# Each key for one sentence: its model, its beam and our precisions. All but float32 count towards its ratio.
_SENTENCE_ROWS = {
    "tiny_greedy": ("tiny", 1, models.PRECISIONS),
    "tiny_beam": ("tiny", DEFAULT_BEAM, models.PRECISIONS),
    "base_greedy": ("base", 1, models.PRECISIONS),
    "base_beam": ("base", DEFAULT_BEAM, models.PRECISIONS),
    "t5_greedy": ("t5", 1, ("int8",)),
    "t5_beam": ("t5", DEFAULT_BEAM, ("int8",)),
    "t5_int4": ("t5", 1, ("int4",)),
    "t5_shortlist": ("t5 with a shortlist", 1, ("int8",)),
}


class _Case(NamedTuple):
    exports: models.Exports
    corpus: str
    sentences: list[str]
    references: list[str] | None = None


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._translator = options, load_translator(options.model)
        self._chinese, self._english = (self._sample(f"tatoeba-zh-en/test.{side}", 1000) for side in ("zh", "en"))

    def measure(self) -> dict[str, float]:
        """Print the tables, and return our speed divided by the peer's: the lowest, where a key has several cases."""
        return self._sentences() | self._files() | self._saved_model()

    def _sentences(self) -> dict[str, float]:
        ratios: dict[str, float] = {}
        rows, cases = [], functools.cache(self._cases)
        for key, (model, beam, precisions) in _SENTENCE_ROWS.items():
            for case, precision in itertools.product(cases(model) if key in self._options.rows else (), precisions):
                say(f"Timing {case.exports.name}, {case.corpus}, {search_name(beam)}, {precision}.")
                found = latency.compare_latency(case.exports, case.corpus, case.sentences, precision, beam)
                rows.append([*found.row, bleu_of_both(found.translations, case.references) if case.references else ""])
                if key == "t5_greedy":
                    _print_share_of_bandwidth(case, found)
                if precision != "float32":
                    ratios[key] = min(found.ratio, ratios.get(key, found.ratio))
                elif beam == 1 and case.references:
                    _check_agreement(*found.translations)
        if rows:
            print_table("One sentence, one thread. Pairs are ours / CTranslate2's.", (*latency.HEADER, "BLEU"), rows)
        return ratios

    def _cases(self, model: str) -> list[_Case]:
        if model == "t5":
            return [_Case(self._t5, "news", *self._news(200))]
        options = self._options
        if model == "t5 with a shortlist":
            corpus = [line for name in _SHORTLIST_CORPUS for line in models.lines_of(options.data / name)]
            translator, folder = self._t5.translator, options.work / "t5-shortlist"
            shortlist = Shortlist.of(translator.graph(), corpus)
            exports = models.Exports("T5-small, shortlist", translator, folder, options.peer_python, False, shortlist)
            return [_Case(exports.let_peer_convert_t5(options.converter), "news", *self._news(200))]
        translator, folder = models.untrained(model, options.data, options.work), options.work / model
        untrained = models.Exports(f"{model}, random", translator, folder, options.peer_python, fixed_length=True)
        untrained.give_peer_our_weights()
        if model == "tiny":
            trained = _Case(self._trained, "Tatoeba", self._chinese, self._english)
            return [trained, _Case(untrained, "news", self._news(200)[0])]
        short = self._sample("tatoeba-zh-en/test.en", 40)
        return [_Case(untrained, "Tatoeba", short), _Case(untrained, "news", self._news(20)[0])]

    def _files(self) -> dict[str, float]:
        ratios, rows = {}, []
        for key, beam in (("file_greedy", 1), ("file", DEFAULT_BEAM), ("t5_file", DEFAULT_BEAM)):
            if key not in self._options.rows:
                continue
            if key == "t5_file":
                work, effort = (self._t5, *self._news(1000)), whole_file.Effort(rounds=1, trial_lines=250)
            else:
                work = (self._trained, self._chinese, self._english)
                effort = whole_file.Effort(rounds=1 if self._options.quick else 5, trial_lines=1000)
            say(f"Timing {work[0].name}, a file, {search_name(beam)}.")
            ratios[key], both = whole_file.compare_files(*work, beam, effort)
            rows += both
        if rows:
            print_table(f"A file of {len(self._chinese):,} lines, int8, all cores.", whole_file.HEADER, rows)
        return ratios

    def _saved_model(self) -> dict[str, float]:
        if "saved_model" not in self._options.rows:
            return {}
        ratio, rows = uncached.compare_saved_model(self._trained, self._chinese)
        title = f"SavedModel, greedy, batches of {uncached.BATCH}. Pairs are ours / the other's."
        print_table(title, uncached.HEADER, rows)
        return {"saved_model": ratio}

    @functools.cached_property
    def _trained(self) -> models.Exports:
        options = self._options
        exports = models.Exports("tiny, trained", self._translator, options.work / "trained", options.peer_python)
        return exports.give_peer_our_weights()

    @functools.cached_property
    def _t5(self) -> models.Exports:
        options, translator = self._options, load_pretrained(models.T5, target_language="de")
        exports = models.Exports("T5-small", translator, options.work / "t5", options.peer_python)
        return exports.let_peer_convert_t5(options.converter)

    def _news(self, count: int) -> tuple[list[str], list[str]]:
        return self._sample(f"{_NEWS}.en", count), self._sample(f"{_NEWS}.de", count)

    def _sample(self, name: str, count: int) -> list[str]:
        lines, count = models.lines_of(self._options.data / name), -(-count // 10) if self._options.quick else count
        return lines[:: max(1, len(lines) // count)][:count]


def _print_share_of_bandwidth(case: _Case, found: latency.Latency) -> None:
    work = limits.Work.of(case.exports.translator, case.sentences, found.translations[0])
    rate, most = work.bytes_read_one_by_one() / found.seconds, limits.memory_bandwidth()
    print(f"{case.exports.name} reads {rate / 1e9:.1f} GB of weights a second: {rate / most:.0%} of {most / 1e9:.1f}.")


def _check_agreement(ours: list[str], theirs: list[str]) -> None:
    if (agreement := sum(map(operator.eq, ours, theirs)) / len(ours)) < _LEAST_AGREEMENT:
        sys.exit(f"The engines agree on only {agreement:.1%} of the lines, so they do not run the same model.")
