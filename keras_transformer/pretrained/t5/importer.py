"""A T5 checkpoint as a `Translator`."""

from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.generation import report_search_rules
from keras_transformer.pretrained.t5.config import T5Config, translation_tasks
from keras_transformer.pretrained.t5.tokenizers import read_tokenizers
from keras_transformer.pretrained.t5.weights import read_model
from keras_transformer.text.target_languages import SEVERAL_LANGUAGES
from keras_transformer.translator.translator import Translator

_MAX_LENGTH = 511  # T5 was trained on 512 tokens, the end id included.
_LENGTH_RATIO, _LENGTH_PENALTY = 2, 1.5  # The penalty was chosen on newstest2013: see docs/quality.md.


def read_translator(checkpoint: Checkpoint) -> Translator:
    tasks = translation_tasks(checkpoint.config)
    sources = {task.source for task in tasks}
    try:
        config = T5Config.of(checkpoint.config)
        tokenizers, model = read_tokenizers(checkpoint, config, tasks), read_model(checkpoint, config)
    except SettingsError as error:
        raise ModelError(f"{checkpoint.name}: in config.json, {error}") from error
    report_search_rules(checkpoint.name, {**checkpoint.config, **checkpoint.optional_json("generation_config.json")})
    translator = Translator(
        model,
        tokenizers,
        languages=(*sources, SEVERAL_LANGUAGES) if len(sources) == 1 else None,
        max_length=_MAX_LENGTH,
        length_ratio=_LENGTH_RATIO,
        length_penalty=_LENGTH_PENALTY,
    )
    if isinstance(prefix := checkpoint.config.get("prefix"), str):  # Some fine-tuned models store their one task's.
        return translator.with_prompt(prefix)
    return translator.into(tasks[0].target) if len(tasks) == 1 else translator
