"""The loss, the schedule, the fast `Trainer` and the callbacks, for `compile` and `fit`."""

from typing import TYPE_CHECKING

from keras_transformer.base.lazy import lazy_attributes

if TYPE_CHECKING:
    from keras_transformer.training.callbacks.averaging import AverageCheckpoints
    from keras_transformer.training.callbacks.best import KeepBest
    from keras_transformer.training.callbacks.checkpoints import Checkpoints
    from keras_transformer.training.callbacks.log import TrainingLog
    from keras_transformer.training.callbacks.progress import Progress
    from keras_transformer.training.callbacks.validation import TranslationScores
    from keras_transformer.training.loss import SmoothedCrossEntropy
    from keras_transformer.training.optimizer import adam
    from keras_transformer.training.process import tune_process
    from keras_transformer.training.schedule import WarmupSchedule
    from keras_transformer.training.trainer import Trainer

__all__ = [
    "AverageCheckpoints",
    "Checkpoints",
    "KeepBest",
    "Progress",
    "SmoothedCrossEntropy",
    "Trainer",
    "TrainingLog",
    "TranslationScores",
    "WarmupSchedule",
    "adam",
    "tune_process",
]

__getattr__ = lazy_attributes(
    __name__,
    {
        "AverageCheckpoints": "callbacks.averaging",
        "Checkpoints": "callbacks.checkpoints",
        "KeepBest": "callbacks.best",
        "Progress": "callbacks.progress",
        "SmoothedCrossEntropy": "loss",
        "Trainer": "trainer",
        "TrainingLog": "callbacks.log",
        "TranslationScores": "callbacks.validation",
        "WarmupSchedule": "schedule",
        "adam": "optimizer",
        "tune_process": "process",
    },
)
