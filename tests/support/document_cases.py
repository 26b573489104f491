"""Stand-ins for a model, and a way to write a document and its expected translation as one text."""

import io
import re

from keras_transformer.documents.document import Document
from keras_transformer.runtime.results import Status, Translation
from keras_transformer.runtime.text_translator import TextTranslator
from keras_transformer.text.stage.forms import CharacterForms
from keras_transformer.text.target_languages import TargetLanguages

# What would be markup, an escape or a directive in one format or another.
SYNTAX = """<b>&amp; "x' \\ 5% *a* _b_ [c](d) `e` | $f$ {g} --> ]]> ~~h~~ @z !"""


def shout(text):
    """Translate into capitals, and leave the stand-ins for markup alone."""
    return re.sub(r"(</?g\d+>|<x\d+/>|%\d+\$?[sd])|[a-z]", lambda match: match[1] or match[0].upper(), text)


def source_of(marked):
    """In a marked document, «this» is the text to translate."""
    return re.sub("[«»]", "", marked)


def shouted(marked):
    return re.sub("«(.*?)»", lambda match: match[1].upper(), marked, flags=re.DOTALL)


def read(format, content, language=None, encoding=None):
    document = Document(io.BytesIO(content.encode() if isinstance(content, str) else content), "f", format, encoding)
    if language:
        document.set_target_language(language)
    return document


def translate(format, content, translation_of=shout, language=None):
    text, refusals = read(format, content, language).translated(translation_of)
    assert refusals == []
    return text


class Shouter(TextTranslator):
    """A model behind the real text stage. It refuses a sentence with "endless" in it, and cuts one with "cut"."""

    max_length, languages, split = 40, ("en", "de"), True
    target_languages = TargetLanguages()
    _forms = CharacterForms(lambda text: [ord(character) for character in text])

    def __init__(self):
        self.calls = []

    def _search_sentences(self, requests, beam, n_best, options):
        self.calls.append([request.sentence for request in requests])
        return [[self._answer(request.sentence)] for request in requests]

    def _answer(self, sentence):
        if "endless" in sentence:
            return Translation("", 0.0, Status.TOO_LONG)
        return Translation(sentence.upper(), -1.0, Status.REACHED_LIMIT if "cut" in sentence else Status.OK)
