import pytest

from keras_transformer.runtime.results import Status, Translation
from keras_transformer.runtime.staged import Job, asking_once, search_with_stage
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.glossary import glossary_of
from keras_transformer.text.stage.patterns import checked_kinds
from keras_transformer.text.stage.program import TextStage


@pytest.fixture(scope="session")
def staged():
    """Translate a text with the stage around a function of one sentence. That refuses a sentence by returning None."""

    def translate(text, model=str.upper, protect="all", glossary=None, forms=None):
        def answer(request):
            found = model(request.sentence)
            return [Translation("", 0.0, Status.TOO_LONG) if found is None else Translation(found, -1.0, Status.OK)]

        stage = TextStage(checked_kinds(protect), glossary_of(glossary or {}), forms or Dictionary({}), False)
        return search_with_stage([Job(text)], stage, asking_once(lambda requests: list(map(answer, requests))))[0][0]

    return translate
