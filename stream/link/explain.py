"""What each kind of evidence contributed to a decision."""

from typing import Any

import numpy as np

from stream.arrays import Array, Strings
from stream.link import features as f
from stream.link.linker import Case
from stream.link.ranking import Decision, rank_scores
from stream.link.tables import Weights

_DECISION_KINDS = np.array([feature.evidence for feature in (*f.PLACE_FEATURES, *f.POST_FEATURES)])
_PLACE_KINDS = _DECISION_KINDS[: len(f.PLACE_FEATURES)]


def explain(weights: Weights, case: Case, decision: Decision, place_ids: Strings) -> list[dict[str, Any]]:
    """For each post, about its best candidate, linked or not.

    `log_odds` sums to the log odds of that candidate's confidence. `lead` is how much of its ranking score it would
    lose if it had the runner-up's evidence of one kind.
    """
    terms = weights.decision[case.reading.situation].astype(float) * decision.inputs
    log_odds = {kind: terms[:, kind == _DECISION_KINDS].sum(axis=1) for kind in dict.fromkeys(_DECISION_KINDS.tolist())}
    lead = _lead(weights, case, decision.candidates)
    explanations = []
    for post, (best, second) in enumerate(case.lists.rows_at(decision.candidates[:, :2]).tolist()):
        explanations.append({
            "situation": f.SITUATIONS[case.reading.situation[post]],
            "place": place_ids[best] if best >= 0 else None,
            "log_odds": _of_post(log_odds, post) if best >= 0 else {},
            "runner_up": place_ids[second] if second >= 0 else None,
            "lead": _of_post(lead, post) if second >= 0 else {},
        })  # fmt: skip
    return explanations


def _lead(weights: Weights, case: Case, candidates: Array) -> dict[str, Array]:
    best, second = (case.lists.features[:, candidates[:, rank]] for rank in (0, 1))
    situation = case.reading.situation.astype(np.uint8)

    def score_with_runner_ups(swapped: Array) -> Array:
        return rank_scores(weights, situation, np.ascontiguousarray(np.where(swapped[:, None], second, best)))

    own = score_with_runner_ups(np.zeros(len(_PLACE_KINDS), bool))
    return {kind: own - score_with_runner_ups(kind == _PLACE_KINDS) for kind in dict.fromkeys(_PLACE_KINDS.tolist())}


def _of_post(columns: dict[str, Array], post: int) -> dict[str, float]:
    return {kind: value for kind, column in columns.items() if (value := round(float(column[post]), 3))}
