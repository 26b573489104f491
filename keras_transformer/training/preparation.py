"""From a corpus and settings to a run's record and token ids: all that comes before the model is built."""

import hashlib
import math
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.terminal import printable, say
from keras_transformer.data.skipped import Skipped, SkipReport
from keras_transformer.errors import TrainingError
from keras_transformer.text.stage.patterns import checked_kinds
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary_training import train_unigram_model
from keras_transformer.training.character_map import read_character_map
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.defaults import resolve
from keras_transformer.training.encoded import EncodedPairs, Tokenizers
from keras_transformer.training.marking import with_markers
from keras_transformer.training.run_folder import RunFolder, RunRecord
from keras_transformer.training.settings import FREE, Settings
from keras_transformer.training.survey import Survey, TrainingRow, identity_of
from keras_transformer.translator.translator import Translator

_SAMPLES = 100


class Prepared(NamedTuple):
    values: dict[str, Any]
    pairs: EncodedPairs
    validation: list[tuple[str, str]]


def prepare(
    survey: Survey, given: Mapping[str, Any], parent: Translator | None, folder: RunFolder, cluster: Cluster
) -> Prepared:
    """Start a run, or check that this is the one in the folder. Only the chief touches the folder."""
    if parent is not None and parent.target_languages.undecided:
        parent.target_languages.ask(survey.validation[0][0])
    values = resolve(given, survey, parent)
    inputs = {**survey.identity, "model given with --from": "none" if parent is None else weights_identity(parent)}
    characters = read_character_map(values["source_characters"]) if values["source_characters"] else None
    if characters is not None:
        inputs["table of source_characters"] = identity_of(sorted(map("".join, characters.items())), "characters")

    message = b""
    if cluster.is_chief:
        record = folder.read_record()
        if record is not None and record.differences(values, given, inputs) and not folder.has_trained():
            folder.discard_preparation()  # Nothing is lost, and the change may be the cure for a failed start.
            record = None
        if record is None:
            settings = Settings.from_values(values)
            tokenizers = _train_tokenizers(survey, settings, characters) if parent is None else parent.tokenizers
            record = RunRecord(values, list(given), inputs, [tokenizer.get_config() for tokenizer in tokenizers])
            folder.write_record(record)
        message = record.to_json()
    record = RunRecord.from_json(cluster.broadcast(message))
    if differences := record.differences(values, given, inputs):
        raise TrainingError(f"{folder.path} holds a different run: {differences}. Undo that, or use another --out.")
    values |= {name: record.setting(name) for name in values if name not in FREE}

    source, target = map(Tokenizer.from_config, record.tokenizers)
    settings = Settings.from_values(values)
    if cluster.is_chief:
        _write_samples(survey.validation, folder)
        pairs = _stored_ids(survey, (source, target), settings, folder)
    else:
        rows = _as_the_model_meets(survey.training_rows("Tokenising"), settings)
        pairs = EncodedPairs.encode(rows, (source, target), settings.max_length, lambda row, reason: None)
    return Prepared(values, pairs, survey.validation)


def _as_the_model_meets(rows: Iterator[TrainingRow], settings: Settings) -> Iterator[TrainingRow]:
    """Put the text stage's markers in place of the spans that it will protect."""
    kinds = checked_kinds(settings.protect or "none")

    def marked(row: TrainingRow) -> TrainingRow:
        source, target = with_markers(row.source, row.target, kinds)
        return TrainingRow(source, target, row.file, row.line, row.weight)

    return map(marked, rows) if kinds else rows


def _write_samples(validation: list[tuple[str, str]], folder: RunFolder) -> None:
    """Leave some real sentences, on which `export` tries an artefact."""
    spread = validation[:: math.ceil(len(validation) / _SAMPLES)]
    with atomic_path(folder.samples) as draft:
        draft.write_text("".join(f"{source}\n" for source, _ in spread), encoding="utf-8")


def weights_identity(translator: Translator) -> str:
    digest = hashlib.sha256()
    for weights in translator.model.get_weights():
        digest.update(weights.tobytes())
    weights, languages = f"weights with SHA-256 {digest.hexdigest()[:16]}", translator.target_languages
    if languages.has_other_prompt:
        return f"{weights} and the prompt {translator.prompt!r}"
    return f"{weights} into {languages.default}" if languages.default else weights


def _train_tokenizers(survey: Survey, settings: Settings, source_characters: Mapping[str, str] | None) -> Tokenizers:
    def train(*sides: int, characters: Mapping[str, str] | None = None, without_file: str | None = None) -> Tokenizer:
        rows = _as_the_model_meets(survey.training_rows("Sampling for the vocabulary"), settings)
        sentences = (str(row[side]) for row in rows if row.file != without_file for side in sides)
        return Tokenizer(train_unigram_model(sentences, settings.vocabulary_size, settings.seed, characters))

    say(f"Learning the vocabulary from {survey.pairs:,} pairs.")
    if settings.shared_vocabulary:
        shared = train(0, 1)
        return shared, shared
    # Back-translations have fewer words than real text, and their pet phrases would become pieces. A shared vocabulary
    # needs them all the same, or the target language would take most of it.
    return train(0, characters=source_characters, without_file=survey.back_translated_file), train(1)


def _stored_ids(survey: Survey, tokenizers: Tokenizers, settings: Settings, folder: RunFolder) -> EncodedPairs:
    """Open the ids that an earlier start wrote, or else write them and report each pair that is left out."""
    if folder.left_out.exists():
        try:
            return EncodedPairs.open(folder.corpus, tokenizers, is_weighted=max(survey.weights) > 1)
        except (OSError, EOFError, ValueError):
            say(f"{folder.corpus} is missing or incomplete, so the corpus is tokenised again.")
    report, turn = SkipReport(), threading.Lock()
    with atomic_path(folder.left_out) as draft, draft.open("w", encoding="utf-8") as listing:

        def leave_out(skipped: Skipped) -> None:
            with turn:  # The reader and the length check run on different threads.
                listing.write(f"{printable(skipped.file)}\t{skipped.line}\t{skipped.reason}\n")
                report(skipped)

        listing.write("file\tline\treason\n")
        pairs = EncodedPairs.encode(
            _as_the_model_meets(survey.training_rows("Tokenising", leave_out), settings),
            tokenizers,
            settings.max_length,
            lambda row, reason: leave_out(Skipped(row.file, row.line, reason)),
            folder.corpus,
            warn=say,
        )
    for line in report.summary():
        say(line)
    if report.count:
        say(f"{folder.left_out} lists every row that is left out.")
    return pairs
