"""What needs TensorFlow says so. tests/peers/check_backends.py runs the other backends for real."""

import keras
import pytest

import keras_transformer as kt
from keras_transformer.errors import SettingsError

WORKS = {
    "translate": lambda translator, path: translator.translate("猫。"),
    "score": lambda translator, path: translator.score([("猫。", "Cats.")]),
    "attention_weights": lambda translator, path: kt.attention_weights(translator, "猫。"),
    "tflite": lambda translator, path: kt.export.tflite(translator, path / "model.tflite"),
    "saved_model": lambda translator, path: kt.export.saved_model(translator, path / "1"),
    "Trainer": lambda translator, path: kt.training.Trainer(translator.model),
    "TranslationScores": lambda translator, path: kt.training.TranslationScores(translator, [("猫。", "Cats.")]),
    "Checkpoints": lambda translator, path: kt.training.Checkpoints(path / "checkpoints"),
}


@pytest.mark.parametrize("work", WORKS.values(), ids=WORKS)
def test_on_another_backend_the_error_names_the_setting_and_nothing_is_written(translator, work, tmp_path, monkeypatch):
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    with pytest.raises(SettingsError, match=r"uses jax\. Set KERAS_BACKEND=tensorflow"):
        work(translator, tmp_path)
    assert list(tmp_path.iterdir()) == []
