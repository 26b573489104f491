"""How alike a runtime's results must be to the expected ones. It needs no package, so any environment can use it."""

import re

# Rounded weights, or another processor's rounding of activations, change the translations that are near ties.
LEAST_SAME = 0.8
MOST_SCORE_DIFFERENCE = 1e-3
REFUSED = (1, 2)


def compare(results, cases, exact):
    """Assert that each (translation, score, status) fits its case, and return a summary.

    If not `exact`, some translations may differ, but no refusal, nor anything that the text stage copies.
    """
    same, score_difference = 0, 0.0
    for (translation, score, status), case in zip(results, cases, strict=True):
        context = f"{bytes.fromhex(case['text'])[:200].decode(errors='replace')!r} gave {translation!r}"
        context += f" ({score}, status {status}), not {case['translation']!r} ({case['score']}, {case['status']})"
        kept = ".*".join(map(re.escape, case.get("kept", [])))
        assert re.search(kept, translation, re.DOTALL), f"a protected part is lost: {context}"
        is_same = (translation, status) == (case["translation"], case["status"])
        needs_no_model = case["score"] == 0
        if exact or needs_no_model or status in REFUSED:
            assert is_same, context
            assert abs(score - case["score"]) < MOST_SCORE_DIFFERENCE, context
        if is_same:
            same += 1
            score_difference = max(score_difference, abs(score - case["score"]) / max(1, -case["score"]))
    assert same >= LEAST_SAME * len(cases), f"only {same} of {len(cases)} translations are the expected ones"
    return f"{same} of {len(cases)} the same, with scores within {score_difference:.1%}"
