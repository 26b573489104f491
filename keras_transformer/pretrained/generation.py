"""A checkpoint's settings for its search, which a translator does not store."""

from typing import Any

from keras_transformer.base.terminal import say

# These change what `transformers` generates, unless they have this value. A translator stores none of them.
_SEARCH_RULES: dict[str, Any] = {
    "do_sample": False,
    "repetition_penalty": 1,
    "no_repeat_ngram_size": 0,
    "forced_bos_token_id": None,
    "suppress_tokens": [],
}


def report_search_rules(source: str, generation: dict[str, Any]) -> None:
    neutral = {**_SEARCH_RULES, "bad_words_ids": [[generation.get("pad_token_id")]]}  # Our search never gives padding.
    if names := [name for name, value in neutral.items() if generation.get(name) not in (None, [], value)]:
        say(f"{source} sets {', '.join(names)} for its search. That is not imported, so translations may differ.")
