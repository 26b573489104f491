"""Joints between the sentences of a line: cutting a long sentence at a clause, and the space that a joint needs."""

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.characters import Character
from keras_transformer.text.stage.spans import Spans, is_among
from keras_transformer.text.stage.symbols import DROPPED, END, JOINT, JOINT_AFTER_UNSPACED

_CJK = (Character.CJK_LETTER, Character.CJK_PUNCTUATION, Character.CJK_CLAUSE_MARK)


def joints(xp: Arrays, characters: Vector) -> Vector:
    """Return the joint that would stand before each element. It records how the writing before it ends."""
    counts = is_among(xp, characters, (*_CJK, Character.WORD, Character.UNSPACED_LETTER, Character.BOUNDARY))
    after_cjk = is_among(xp, xp.previous(characters[xp.last_at(counts)]), _CJK)
    return xp.where(after_cjk, JOINT_AFTER_UNSPACED, JOINT)


def middle_clauses(xp: Arrays, source: Vector, characters: Vector) -> Vector:
    """Return, for each row, the position of the clause that starts nearest to its middle, or 0 if it has only one."""
    before, is_end = xp.previous(characters), source == END
    follows_mark = (before == Character.SPACE) & (xp.previous(before) == Character.CLAUSE_MARK)
    # Chinese is often typed with ASCII commas, and no space after them.
    is_cjk = characters == Character.CJK_LETTER
    follows_mark |= is_cjk & (before == Character.CLAUSE_MARK) & (xp.previous(before) == Character.CJK_LETTER)
    is_stop = follows_mark | (before == Character.CJK_CLAUSE_MARK) | is_end
    ends = xp.positions(source)[is_end]
    middles = (xp.previous(ends) + ends + 1) // 2
    left, right = xp.last_at(is_stop)[middles], xp.first_at(is_stop)[middles]
    nearest = xp.where(is_end[left] | (~is_end[right] & (right - middles < middles - left)), right, left)
    return xp.where(is_end[nearest], 0, nearest)


def close_joints(xp: Arrays, text: Vector, spans: Spans) -> Vector:
    """Remove the joints. Where Chinese or Japanese became another script, add a space, and remove one in reverse."""
    characters = spans.characters(xp, text)
    now, has_space = joints(xp, characters), xp.previous(characters) == Character.SPACE
    gains_space = (text == JOINT_AFTER_UNSPACED) & (now == JOINT) & ~has_space
    loses_space = (text == ord(" ")) & ~has_space & xp.next((text == JOINT) & (now == JOINT_AFTER_UNSPACED))
    is_joint = (text == JOINT) | (text == JOINT_AFTER_UNSPACED)
    text = xp.where(gains_space, ord(" "), xp.where(is_joint | loses_space, DROPPED, text))
    return text[text != DROPPED]
