"""The callbacks in a user's own `fit`."""

import json
import signal

import keras
import numpy as np
import pytest
import sacrebleu

import keras_transformer as kt
from keras_transformer.errors import TrainingError
from keras_transformer.training import (
    AverageCheckpoints,
    Checkpoints,
    KeepBest,
    Progress,
    SmoothedCrossEntropy,
    Trainer,
    TrainingLog,
    TranslationScores,
    WarmupSchedule,
    adam,
)


def new_model(tokenizers, seed=0):
    keras.utils.set_random_seed(seed)
    source, target = (tokenizer.vocabulary_size for tokenizer in tokenizers)
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 8, "inner_width": 8, "num_heads": 2}
    return kt.Transformer.from_preset("tiny", source, target_vocabulary_size=target, **shape)


@pytest.mark.slow
def test_a_plain_keras_fit_resumes_exactly(pairs, tokenizers, tmp_path):
    def train(folder, epochs, seed):
        model = new_model(tokenizers, seed)
        model.compile(adam(WarmupSchedule(0.01, 2)), SmoothedCrossEntropy())
        log = TrainingLog(tmp_path / f"{folder}.jsonl")
        checkpoints = Checkpoints(tmp_path / folder, callbacks=[log])
        step = checkpoints.restore(model)
        batches = kt.token_batches(pairs[:40], tokenizers, start_step=step)
        options = {"steps_per_epoch": 2, "initial_epoch": step // 2, "epochs": epochs, "shuffle": False, "verbose": 0}
        model.fit(batches, callbacks=[Progress(), log, checkpoints], **options)
        return model.get_weights(), [json.loads(line)["loss"] for line in log.path.read_text().splitlines()]

    train("stopped", 1, seed=0)
    np.testing.assert_equal(train("stopped", 3, seed=1), train("whole", 3, seed=0))


def test_checkpoints_that_are_all_damaged_are_not_trained_over(tokenizers, tmp_path):
    (tmp_path / "step-000000005.npz").write_bytes(b"PK")
    with pytest.raises(TrainingError, match="damaged"):
        Checkpoints(tmp_path).restore(new_model(tokenizers))
    assert (tmp_path / "step-000000005.npz").exists()


def test_the_average_is_of_the_last_epochs_and_of_at_most_a_third_of_all(tokenizers, tmp_path):
    model = new_model(tokenizers)
    averaging, found = AverageCheckpoints(model, tmp_path, count=3), []
    for epoch in range(1, 13):
        model.set_weights([np.full(weight.shape, epoch) for weight in model.weights])
        averaging.on_epoch_end(epoch)
        found += {float(value) for weight in averaging.averaged.get_weights() for value in weight.flat}
    assert found == [1, 2, 3, 3.5, 4.5, 5.5, 6, 7, 8, 9, 10, 11]
    assert model.get_weights()[0].min() == 12
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize(("monitor", "sign"), [("val_bleu", 1), ("val_loss", -1)])
def test_the_best_epoch_is_kept_and_training_stops_after_the_patience(tokenizers, tmp_path, monitor, sign):
    model = new_model(tokenizers)
    best = KeepBest(kt.Translator(model, tokenizers), tmp_path / "best.keras", monitor, patience=2)
    best.set_model(model)
    model.stop_training, stopped = False, []
    for epoch, value in enumerate([np.nan, 1, 3, 2, 2.5]):
        model.set_weights([np.full(weight.shape, epoch) for weight in model.weights])
        best.on_epoch_end(epoch, {monitor: sign * value})
        stopped.append(model.stop_training)
    assert stopped == [False, False, False, False, True]
    assert keras.saving.load_model(tmp_path / "best.keras").get_weights()[0].mean() == 2


def test_validation_scores_are_sacrebleus(translator, pairs, capsys):
    sources, references = map(list, zip(*pairs[:20], strict=True))
    logs, translations = {}, translator.translate(sources, beam=4)
    TranslationScores(translator, pairs[:20], beam=4, samples=1).on_epoch_end(0, logs)
    assert logs["val_bleu"] == sacrebleu.corpus_bleu(translations, [references]).score > 0
    assert logs["val_chrf"] == sacrebleu.corpus_chrf(translations, [references]).score
    assert translations[0] in capsys.readouterr().err


@pytest.mark.slow
def test_two_callbacks_of_a_class_keep_their_own_state_and_signals_work_after_a_failed_fit(pairs, tokenizers, tmp_path):
    def callbacks():
        translator = kt.Translator(model, tokenizers)
        both = [KeepBest(translator, tmp_path / f"{name}.keras", name) for name in ("loss", "tokens")]
        return [*both, Checkpoints(tmp_path / "checkpoints", callbacks=both)]

    model = new_model(tokenizers)
    trainer, first, second = Trainer(model), callbacks(), callbacks()
    trainer.compile(adam(0.01))
    failing = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: 1 / 0)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(ZeroDivisionError):
        trainer.fit(kt.token_batches(pairs[:9], tokenizers), callbacks=[*first, failing], shuffle=False, verbose=0)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)
    assert second[2].restore(trainer) == 1
    assert (second[0].best, second[1].best) == (first[0].best, first[1].best)
