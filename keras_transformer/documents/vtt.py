"""WebVTT subtitles."""

import functools
import html
import re
from collections.abc import Iterator

from keras_transformer.documents import cues
from keras_transformer.documents.segments import Passage
from keras_transformer.documents.source import Source

DECLARATION = None

_VTT = cues.Dialect(
    "00:01:02.500 --> 00:01:04.000",
    tag=re.compile(r"<(?P<slash>/)?(?:(?P<name>[A-Za-z]++)|\d)[^<>\n]*>"),
    escape=functools.partial(html.escape, quote=False),
    unescape=html.unescape,
    empty_line=re.compile(""),
    other_block=re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)"),
)


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    if not re.match(r"WEBVTT(?:\s|$)", source.text):
        source.refuse(1, "the file does not start with WEBVTT. Add that line, or check the format")
    return cues.passages(source, _VTT)
