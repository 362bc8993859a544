"""An ensemble of file format 1, as today's state."""

from ..state import BlendState, FirstEnsembleState, Keys, WeightsState, require, unpack
from ..values import label_text


def upgraded(state: FirstEnsembleState) -> BlendState:
    """In format 1, each member's votes were its shared weight, its prior's, and then its fields'."""
    require(all(len(member.votes) == 16 * (2 + len(member.paths.items)) for member in state.members), "wrong votes")
    votes = [member.votes for member in state.members]
    shared, priors = [bytes(16)] + [rows[:16] for rows in votes], [bytes(16)] + [rows[16:32] for rows in votes]
    weights = WeightsState(
        keys=[Keys(map(label_text, state.labels.items)), *(member.paths for member in state.members)],
        table=b"".join([*shared, *priors, state.biases, *(rows[32:] for rows in votes)]),
        samples=float(unpack(state.weights, len(state.labels.items)).sum()),
    )
    return BlendState(state.labels, state.weights, [member.model for member in state.members], weights)
