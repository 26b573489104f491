"""The benchmark's rows. A model is exported when the first row needs it."""

import argparse
import functools
import operator
import sys
from collections.abc import Iterator

from benchmarks.translate import latency, models, uncached, whole_file
from benchmarks.translate.tables import print_table, search_name
from keras_transformer.base.terminal import say
from keras_transformer.decoding.options import DEFAULT_BEAM
from keras_transformer.training.metrics import score_translations
from keras_transformer.translator.loading import load_translator

# Float32 greedy search differs between the engines only at near ties.
_LEAST_AGREEMENT = 0.98
_NEWS = "newstest2014/newstest2014.en"


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._translator = options, load_translator(options.model)
        self._chinese, self._english = (self._sample(f"tatoeba-zh-en/test.{side}", 1000) for side in ("zh", "en"))

    def measure(self) -> dict[str, float]:
        """Print the tables, and return our speed divided by the peer's: the lowest, where a key has several cases."""
        return self._sentences() | self._files() | self._saved_model()

    def _sentences(self) -> dict[str, float]:
        ratios: dict[str, float] = {}
        rows, quality = [], []
        for preset in ("tiny", "base"):
            keys = {beam: f"{preset}_{'greedy' if beam == 1 else 'beam'}" for beam in models.BEAMS}
            searches = [(beam, key) for beam, key in keys.items() if key in self._options.rows]
            for exports, corpus, sentences in self._cases(preset) if searches else ():
                for beam, key in searches:
                    for precision in models.PRECISIONS:
                        say(f"Timing {exports.name}, {corpus}, {search_name(beam)}, {precision}.")
                        found = latency.compare_latency(exports, corpus, sentences, precision, beam)
                        rows.append(found.row)
                        if precision == "int8":
                            ratios[key] = min(found.ratio, ratios.get(key, found.ratio))
                        if not exports.fixed_length:
                            quality.append(self._quality(found, precision, beam))
        if rows:
            print_table("One sentence, one thread. Pairs are ours / CTranslate2's.", latency.HEADER, rows)
        if quality:
            print_table(
                "The trained model.", ("search", "precision", "BLEU", "our bytes a parameter, tables apart"), quality
            )
        return ratios

    def _cases(self, preset: str) -> Iterator[tuple[models.Exports, str, list[str]]]:
        options = self._options
        untrained = models.Exports(f"{preset}, random", options.work / preset, options.peer_python, fixed_length=True)
        untrained.write(models.untrained(preset, options.data, options.work))
        if preset == "tiny":
            yield self._trained, "Tatoeba", self._chinese
            yield untrained, "news", self._sample(_NEWS, 200)
        else:
            yield untrained, "Tatoeba", self._sample("tatoeba-zh-en/test.en", 40)
            yield untrained, "news", self._sample(_NEWS, 20)

    def _quality(self, found: latency.Latency, precision: str, beam: int) -> list[str]:
        agreement = sum(map(operator.eq, *found.translations)) / len(self._chinese)
        if (beam, precision) == (1, "float32") and agreement < _LEAST_AGREEMENT:
            sys.exit(f"The engines agree on only {agreement:.1%} of the lines, so they do not run the same model.")
        bleu = (f"{score_translations(each, self._english).bleu:.2f}" for each in found.translations)
        weight_bytes = self._trained.sizes(precision, beam)[0] - self._trained.table_bytes()
        per_parameter = weight_bytes / self._translator.model.count_params()
        return [search_name(beam), precision, " / ".join(bleu), f"{per_parameter:.3f}"]

    def _files(self) -> dict[str, float]:
        ratios, rows, file = {}, [], self._options.work / "input.txt"
        for key, beam in (("file_greedy", 1), ("file", DEFAULT_BEAM)):
            if key in self._options.rows:
                exports = self._trained
                file.write_text("".join(f"{line}\n" for line in self._chinese), encoding="utf-8")
                ratios[key], both = whole_file.compare_files(exports, file, beam, 1 if self._options.quick else 5)
                rows += both
        if rows:
            print_table(f"A file of {len(self._chinese):,} lines, int8, all cores.", whole_file.HEADER, rows)
        return ratios

    def _saved_model(self) -> dict[str, float]:
        if "saved_model" not in self._options.rows:
            return {}
        ratio, rows = uncached.compare_saved_model(self._translator, self._chinese, self._options.work / "saved_model")
        title = f"SavedModel, greedy, batches of {uncached.BATCH}. Pairs are ours / the loop's."
        print_table(title, uncached.HEADER, rows)
        return {"saved_model": ratio}

    @functools.cached_property
    def _trained(self) -> models.Exports:
        options = self._options
        exports = models.Exports("tiny, trained", options.work / "trained", options.peer_python, fixed_length=False)
        exports.write(self._translator)
        return exports

    def _sample(self, name: str, count: int) -> list[str]:
        lines, count = models.lines_of(self._options.data / name), -(-count // 10) if self._options.quick else count
        return lines[:: max(1, len(lines) // count)][:count]
