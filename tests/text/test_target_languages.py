import pytest

from keras_transformer.errors import SettingsError
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

TWO = TargetLanguages.among(["▁a", ">>fra<<", ">>", ">>cmn_Hans<<", ">>a b<<"])


def test_a_tag_or_else_the_default_goes_before_every_sentence():
    french = TWO.choose("fra")
    assert french.sentences("One. Two.") == [">>fra<<One.", ">>fra<<Two."]
    assert french.sentences(">>cmn_Hans<< One. Two.") == [">>cmn_Hans<<One.", ">>cmn_Hans<<Two."]
    assert french.sentences(">>cmn_Hans<< ") == TWO.sentences(" ") == []


def test_without_choices_a_tag_is_text():
    assert NO_CHOICE.sentences(">>fra<< One. Two.") == [">>fra<< One.", "Two."]
    assert NO_CHOICE.fault(">>xyz<< One.") is None
    with pytest.raises(SettingsError, match="no choice of target language"):
        NO_CHOICE.choose("fra")


def test_a_missing_or_unknown_language_is_answered_with_the_choices():
    assert TWO.fault("One.").endswith("The choices are: cmn_Hans, fra")
    assert '"fr". The choices are: cmn_Hans, fra' in TWO.choose("fra").fault(">>fr<< One.")
    assert TWO.fault(">>fra<<One.") is TWO.fault(" ") is TargetLanguages(("fra",)).fault("One.") is None
