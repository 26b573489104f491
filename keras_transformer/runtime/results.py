"""A translation, its score and its status."""

from typing import NamedTuple

from keras_transformer.text.status import Status as Status


class Translation(NamedTuple):
    """`score` is the natural-log probability, end token included, divided by the length penalty."""

    text: str
    score: float
    status: Status


class Scored(NamedTuple):
    """The score of a given translation. It is 0 if the pair is refused, or has no token on either side."""

    score: float
    status: Status
    tokens: int = 0  # with the end token; counted only for scores by token
