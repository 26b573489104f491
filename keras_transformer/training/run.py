"""A whole training run, as the `train` command does it: prepare, build, resume and `fit`."""

import contextlib
import dataclasses
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import sentencepiece
import tensorflow as tf

from keras_transformer.base.terminal import say
from keras_transformer.data.corpus import Corpus
from keras_transformer.errors import TrainingError
from keras_transformer.models.copies import copy_for_training
from keras_transformer.models.transformer import Transformer
from keras_transformer.runtime.limits import SPARE_TOKENS
from keras_transformer.text.normalization import light_normalizer, silence_sentencepiece
from keras_transformer.training.back_translation import TargetText, with_back_translations
from keras_transformer.training.batching import Batches
from keras_transformer.training.callbacks.averaging import AverageCheckpoints
from keras_transformer.training.callbacks.best import KeepBest
from keras_transformer.training.callbacks.budget import Budget
from keras_transformer.training.callbacks.checkpoints import Checkpoints
from keras_transformer.training.callbacks.log import TrainingLog
from keras_transformer.training.callbacks.progress import Progress
from keras_transformer.training.callbacks.validation import TranslationScores, ValidationLoss
from keras_transformer.training.character_map import read_character_map
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.copying import CopyTraining
from keras_transformer.training.defaults import resolve
from keras_transformer.training.embeddings import PieceVectors, start_embeddings
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.exclusion import Exclusion
from keras_transformer.training.metrics import score_translations
from keras_transformer.training.optimizer import OPTIMIZERS
from keras_transformer.training.preparation import Prepared, prepare
from keras_transformer.training.replay import Replay, ReplayTrainer
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.schedule import WarmupSchedule
from keras_transformer.training.settings import DROPOUTS, Settings, model_config, parse_weights
from keras_transformer.training.survey import Survey, survey_corpus
from keras_transformer.training.trainer import Trainer
from keras_transformer.translator.loading import load_keras_translator
from keras_transformer.translator.translator import Translator

# With no budget, a run ends when validation stalls, or after the paper's number of steps.
_DEFAULT_STEPS, _DEFAULT_PATIENCE = 100_000, 10
# With replay, it ends after this many epochs, or steps if that is more. Longer training forgets more, for little gain.
_REPLAY_EPOCHS, _REPLAY_STEPS = 6, 400
_VALIDATION_TOKENS = 4096


def train(
    corpus: Corpus,
    validation: Corpus | None,
    out: Path,
    given: Mapping[str, Any],
    start_from: Path | None = None,
    target_language: str | None = None,
    prompt: str | None = None,
    *,
    excluded: Iterable[str] = (),
    target_text: TargetText | None = None,
    read_vectors: Callable[[str], PieceVectors] | None = None,
) -> Path:
    """Train in the folder `out`, or go on with the run that is there. Returns the best model's file.

    `read_vectors` opens the checkpoint that `embeddings_from` names.
    """
    settings = Settings.from_values(given)
    cluster, folder = Cluster.detect(settings.cpu_devices), RunFolder(out)
    if target_text is not None and not cluster.alone:
        raise TrainingError(
            "--target-text runs on one machine. Start it there, and stop it once it has written its pairs. "
            "Then give those to all workers with --data and --weights."
        )

    def train_model(pairs: Survey, chosen: Mapping[str, Any], run: RunFolder, parent: Translator | None = None) -> None:
        """Train the run's own model, or the one that back-translates for it."""
        vectors = None
        if chosen.get("embeddings_from") and read_vectors and parent is None and not run.has_trained():
            vectors = read_vectors(chosen["embeddings_from"])
        _fit(prepare(pairs, chosen, parent, run, cluster), parent, vectors, run, cluster)

    try:
        with folder.claim() if cluster.is_chief else contextlib.nullcontext():
            parent = None if start_from is None else _parent(start_from).into(target_language).with_prompt(prompt)
            survey = survey_corpus(
                corpus, validation, settings.seed, Exclusion(excluded, _source_rule(settings, parent))
            )
            weights = None if settings.weights is None else parse_weights(settings.weights)
            if target_text is not None:
                resolve(given, survey, parent)  # Refuse wrong settings before the reverse model has trained.
                survey = with_back_translations(survey, weights, target_text, folder, train_model)
            elif weights is not None:
                survey = survey.weighted(weights)
            train_model(survey, given, folder, parent)
    except tf.errors.ResourceExhaustedError as error:
        cause = error.message.strip().splitlines()[-1]
        raise TrainingError(f"Out of memory or disk space ({cause}). Free some, or raise accumulate.") from error
    except tf.errors.OpError as error:
        if cluster.alone:
            raise
        raise TrainingError("Contact with another worker was lost. Start all of them again to resume.") from error
    return folder.model


def _parent(path: Path) -> Translator:
    parent = load_keras_translator(path)
    if not isinstance(parent.model, Transformer):
        raise TrainingError(
            f"--from fine-tunes a Transformer, and {path} holds a {type(parent.model).__name__}. "
            "Train it further in Python, with Trainer(load_translator(PATH).model)."
        )
    return parent


def _source_rule(settings: Settings, parent: Translator | None) -> Callable[[str], str]:
    """Return the normalisation that the run's source tokenizer has, or will have."""
    if parent is not None:
        return sentencepiece.SentencePieceNormalizer(model_proto=parent.source_tokenizer.model_proto).Normalize
    silence_sentencepiece()
    characters = read_character_map(settings.source_characters) if settings.source_characters else None
    return light_normalizer(characters).Normalize


def _fit(
    prepared: Prepared, parent: Translator | None, vectors: PieceVectors | None, folder: RunFolder, cluster: Cluster
) -> None:
    settings = Settings.from_values(prepared.values)
    batches = Batches(
        prepared.pairs,
        settings.batch_tokens,
        seed=settings.seed,
        sampling=settings.subword_sampling,
        copying=CopyTraining(prepared.pairs, settings.copy_share, settings.max_length) if settings.copy_share else None,
        fixed_shapes=settings.xla,
        row_multiple=cluster.replicas * (settings.accumulate if settings.xla else 1),
    )
    settings = _with_budget(settings, len(batches))
    if settings.steps is not None:
        _warn_if_inside_warmup(settings.steps, settings)
    replay = (
        Replay(parent, prepared.pairs, settings.replay, settings.seed)
        if parent is not None and settings.replay
        else None
    )

    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        model = _build_model(prepared, settings, parent)
        if vectors is not None:
            start_embeddings(model, prepared.pairs.tokenizers, vectors)
        arguments = model, settings.label_smoothing, settings.accumulate, settings.clip_norm
        trainer = Trainer(*arguments) if replay is None else ReplayTrainer(replay, *arguments)
        schedule = WarmupSchedule(settings.learning_rate, settings.warmup_steps)
        trainer.compile(OPTIMIZERS[settings.optimizer](schedule), jit_compile=settings.xla)

    validators, best = _validators(prepared, settings, model, folder) if cluster.is_chief else ([], None)
    budget = Budget(
        cluster, settings.validate_every, settings.steps, settings.minutes, lambda: best is not None and best.gave_up
    )
    progress = Progress(lambda: budget.fraction)
    board = keras.callbacks.TensorBoard(str(folder.tensorboard), write_graph=False)
    reporters = [progress, TrainingLog(folder.log, folder.curves), board] if cluster.is_chief else []
    callbacks = [*validators, budget, *reporters]
    checkpoints = Checkpoints(folder.checkpoints, settings.keep_checkpoints, settings.checkpoint_minutes, callbacks)
    step = checkpoints.restore(trainer)
    if cluster.any(cluster.is_chief and folder.model.exists() and not checkpoints.resumed):
        raise TrainingError(
            f"{folder.path} has a model but no checkpoint to resume from. "
            f"To train that model further, pass --from {folder.path} and another --out."
        )
    # A run that was stopped between validations still owes one, so it takes a last step and validates.
    if budget.validated and budget.is_over():
        say(f"{folder.path} finished at step {step:,}. Give it a larger budget or patience to go on.")
        return
    say(
        f"{f'Resuming at step {step:,}: ' if step else 'Training '}{model.count_params():,} parameters on "
        f"{len(prepared.pairs):,} pairs, {len(batches):,} steps an epoch, {cluster.replicas} device(s)."
    )
    try:
        trainer.fit(
            cluster.distribute(batches, step),
            initial_epoch=step // settings.validate_every,
            epochs=sys.maxsize,
            steps_per_epoch=settings.validate_every,
            callbacks=[*callbacks, checkpoints],
            shuffle=False,
            verbose=0,
        )
    finally:
        progress.on_train_end()  # After an error too, so that the terminal gets its cursor back.
    if settings.minutes is not None:
        _warn_if_inside_warmup(budget.step, settings)
    if best is not None:
        if best.best is None:
            raise TrainingError(f"Validation {settings.select_by} was never a number. Lower learning_rate.")
        if parent is not None:
            _compare_with_parent(parent, best.get_state()["scores"], prepared.validation, settings)
        ending = f"Stopped early: no gain in {best.patience} validations. " if best.gave_up else ""
        say(f"{ending}The best model, with validation {settings.select_by} {best.best:.2f}, is {folder.model}.")


def _with_budget(settings: Settings, epoch_steps: int) -> Settings:
    """Return settings whose budget is in steps or in minutes."""
    if settings.epochs is not None:
        return dataclasses.replace(settings, epochs=None, steps=settings.epochs * epoch_steps)
    if settings.steps is not None or settings.minutes is not None:
        return settings
    steps = max(_REPLAY_STEPS, _REPLAY_EPOCHS * epoch_steps) if settings.replay else _DEFAULT_STEPS
    return dataclasses.replace(settings, steps=steps, patience=settings.patience or _DEFAULT_PATIENCE)


def _warn_if_inside_warmup(steps: int, settings: Settings) -> None:
    if steps < settings.warmup_steps:
        say(
            f"Warning: the budget ends at step {steps:,}, inside the warm-up of {settings.warmup_steps:,} steps, so "
            "the model learns little. Give a larger budget or none, or lower warmup_steps."
        )


def _compare_with_parent(
    parent: Translator, after: Mapping[str, float], pairs: list[tuple[str, str]], settings: Settings
) -> None:
    if not after:
        return
    found = parent.search([source for source, _ in pairs], settings.validation_beam)
    before = score_translations([best.text for best, *_ in found], [target for _, target in pairs])
    say(
        f"On the {len(pairs):,} held-out pairs, before and after: BLEU {before.bleu:.1f} → {after['val_bleu']:.1f}, "
        f"chrF {before.chrf:.1f} → {after['val_chrf']:.1f}."
    )


def _build_model(prepared: Prepared, settings: Settings, parent: Translator | None) -> Transformer:
    if parent is not None:
        return copy_for_training(parent.model, settings.precision, {name: prepared.values[name] for name in DROPOUTS})
    source, target = prepared.pairs.tokenizers
    config = model_config(
        prepared.values,
        vocabulary_size=source.vocabulary_size,
        target_vocabulary_size=None if settings.shared_vocabulary else target.vocabulary_size,
        pad_id=source.pad_id,
    )
    return Transformer(config, dtype=settings.precision)


def _validators(
    prepared: Prepared, settings: Settings, model: Transformer, folder: RunFolder
) -> tuple[list[keras.callbacks.Callback], KeepBest]:
    """Return the callbacks that average the weights, measure that average and keep the best one."""
    averaging = AverageCheckpoints(model, folder.averaging, settings.average)
    translator = Translator(
        averaging.averaged,
        prepared.pairs.tokenizers,
        languages=None if settings.languages is None else settings.languages.split(","),
        max_length=settings.max_length,
        length_ratio=_length_ratio(prepared.pairs),
        length_penalty=settings.length_penalty,
        split=settings.split,
        protect=settings.protect,
    )
    pairs = EncodedPairs.encode(
        prepared.validation,
        prepared.pairs.tokenizers,
        settings.max_length,
        lambda pair, reason: say(f'The validation loss leaves out the pair that starts "{pair[0][:30]}": {reason}.'),
    )
    loss = ValidationLoss(Trainer(averaging.averaged, settings.label_smoothing), Batches(pairs, _VALIDATION_TOKENS))
    scores = TranslationScores(translator, prepared.validation, settings.validation_beam, settings.samples)
    best = KeepBest(translator, folder.model, f"val_{settings.select_by}", settings.patience)
    return [averaging, loss, scores, best], best


def _length_ratio(pairs: EncodedPairs) -> int:
    """Return a limit on a translation's length that 999 in 1,000 of the training pairs keep."""
    source, target = pairs.lengths.T.astype(np.float32)
    return max(2, math.ceil(np.quantile((target - SPARE_TOKENS) / source, 0.999)))
