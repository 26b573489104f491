import keras
import pytest

import keras_transformer as kt


def test_the_trainer_stops_if_keras_renames_the_method_that_it_overrides(translator, monkeypatch):
    owner = next(base for base in keras.Model.__mro__ if "_maybe_symbolic_build" in vars(base))
    monkeypatch.delattr(owner, "_maybe_symbolic_build")
    with pytest.raises(kt.KerasTransformerError, match="Keras has no _maybe_symbolic_build"):
        kt.training.Trainer(translator.model)
