"""SubRip subtitles."""

import re
from collections.abc import Iterator

from keras_transformer.documents import cues
from keras_transformer.documents.segments import Passage
from keras_transformer.documents.source import Source

DECLARATION = None

# HTML's tags, and those that players took from SubStation Alpha, such as {\an8}.
_TAG = re.compile(r"<(?P<slash>/)?(?P<name>[A-Za-z]++)[^<>\n]*>|\{\\[^{}\n]*\}")
_LOOKALIKES = str.maketrans("<>{}", "‹›()")


def _escape(text: str) -> str:
    """The format has no escapes, so text that would be a tag or a cue's times gets characters that look similar."""
    return _TAG.sub(lambda tag: tag[0].translate(_LOOKALIKES), text.replace("-->", "→"))


_SRT = cues.Dialect("00:01:02,500 --> 00:01:04,000", _TAG, _escape, unescape=str, empty_line=re.compile(r"\s*"))


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    return cues.passages(source, _SRT)
