"""This package, through `Trainer.fit`."""

import keras_transformer as kt
from benchmarks.train.protocol import LEARNING_RATE, SMOOTHING, read_job, serve


def main() -> None:
    job = read_job()
    kt.training.tune_process(job["config"]["width"])
    from benchmarks.train.keras_fit import fit_on

    model = kt.Transformer(kt.TransformerConfig(**job["config"]))
    trainer = kt.training.Trainer(model, SMOOTHING)
    trainer.compile(kt.training.adam(LEARNING_RATE))
    serve(lambda batches: fit_on(trainer, batches), model.count_params())


if __name__ == "__main__":
    main()
