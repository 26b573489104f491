"""Fill a mask with a pretrained BERT, fine-tune it as a classifier, and export that with its tokenizer."""

import argparse
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import keras_transformer as kt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkpoint", help="a folder or a name, such as google-bert/bert-base-uncased")
parser.add_argument("data", help="a TSV or CSV file with the columns text and label")
parser.add_argument("out", type=Path, help="a new or empty folder, for model.keras and saved_model")
parser.add_argument("--fill", default="Paris is the [MASK] of France.", help="a text with [MASK]")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--learning-rate", type=float, default=3e-5)
parser.add_argument("--truncate-to", type=int, help="cut texts to this many tokens; by default long ones are refused")


def make_folder(folder: Path) -> None:
    """Find out before training whether its result can be written. A failed start leaves the folder empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            sys.exit(f"{folder} exists and is not empty. Name a new folder.")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        sys.exit(f"{folder} cannot be written: {error.strerror}. Name another folder.")


def fill_masks(checkpoint: str, text: str) -> None:
    model = kt.load_bert(checkpoint, "masked_language")
    inputs = model.tokenizer([text])
    for logits in model.predict(inputs, verbose=0)[inputs["ids"] == model.tokenizer.mask_id]:
        print("[MASK]:", *(model.tokenizer.vocabulary[index] for index in np.argsort(-logits)[:5]))


def fine_tune(options: argparse.Namespace) -> tuple[kt.Bert, list[str]]:
    rows = list(kt.read_pairs(options.data, columns="text,label"))
    labels, targets = np.unique([label for _, label in rows], return_inverse=True)
    if len(labels) < 2:
        sys.exit(f"{options.data} needs texts of at least two labels.")
    model = kt.load_bert(options.checkpoint, "classifier", classes=len(labels))
    inputs = model.tokenizer([text for text, _ in rows], truncate_to=options.truncate_to)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.AdamW(options.learning_rate), loss, metrics=["accuracy"])
    model.fit(inputs, targets, batch_size=16, epochs=options.epochs, verbose=2)
    return model, labels.tolist()


def export(model: kt.Bert, labels: list[str], truncate_to: int | None, folder: Path) -> None:
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")])
    def classify(text: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = tf.nn.softmax(model(model.tokenizer(text, truncate_to=truncate_to)))
        return {"label": tf.gather(labels, tf.argmax(probabilities, 1)), "probability": tf.reduce_max(probabilities, 1)}

    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]  # Not the model, which would bring its optimizer.
    tf.saved_model.save(module, str(folder), signatures=classify)


if __name__ == "__main__":
    options = parser.parse_args()
    make_folder(options.out)
    try:
        fill_masks(options.checkpoint, options.fill)
        model, labels = fine_tune(options)
    except kt.KerasTransformerError as error:
        sys.exit(str(error))
    print("The logits are those of:", *labels)
    model.save(options.out / "model.keras")
    export(model, labels, options.truncate_to, options.out / "saved_model")
