"""Train a translator in plain Keras: python training/fit.py PAIRS VALIDATION_PAIRS MODEL.keras [EPOCHS]"""

import sys

import keras_transformer as kt

kt.training.tune_process(width=128)  # First, because it must come before TensorFlow is imported.
pairs, validation, path = kt.read_pairs(sys.argv[1]), kt.read_pairs(sys.argv[2]), sys.argv[3]

source = kt.Tokenizer.train((text for text, _ in pairs), vocabulary_size=4000)
target = kt.Tokenizer.train((text for _, text in pairs), vocabulary_size=4000)
model = kt.Transformer.from_preset(
    "tiny", source.vocabulary_size, target_vocabulary_size=target.vocabulary_size, dropout=0.3
)
translator = kt.Translator(model, (source, target))

trainer = kt.training.Trainer(model, label_smoothing=0.1)
trainer.compile(kt.training.adam(kt.training.WarmupSchedule(peak=0.005, warmup_steps=400)))
trainer.fit(
    kt.token_batches(pairs, (source, target), tokens=2048),
    validation_data=kt.token_batches(validation, (source, target)),
    epochs=int(sys.argv[4]) if len(sys.argv) > 4 else 30,
    callbacks=[kt.training.KeepBest(translator, path, monitor="val_loss"), kt.training.Progress()],
    shuffle=False,  # The batches shuffle themselves.
    verbose=0,
)
