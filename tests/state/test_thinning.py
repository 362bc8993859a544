"""History is bounded, and still reaches near every moment of its span."""

import math
import random

import pytest

from streamnb.consumers.state.thinning import to_keep

DAY = 86_400


def thinned(times, keep):
    """What is kept after each save."""
    kept = []
    for time in times:
        kept.append(time)
        kept = [kept[i] for i in sorted(to_keep(kept, keep))]
        yield kept[:]


def irregular_times(seed, size):
    rng, time = random.Random(seed), 1.7e9
    return [time := time + rng.choice([0.1, 0.1, 1, 5, 5, 60, 60, 900]) * rng.random() for _ in range(size)]


@pytest.mark.parametrize("keep", [60, 3600, DAY])
def test_the_stated_bound_holds(keep):
    # The worst case: the closer to the end, the more often it saves.
    quickening = [1.7e9 - 3 * keep * 0.99**i for i in range(1500)]
    for times in (quickening, irregular_times(keep, 3000)):
        assert max(map(len, thinned(times, keep))) <= 2 * math.log2(keep) + 7


@pytest.mark.parametrize("seed", range(3))
def test_any_moment_of_the_span_has_a_checkpoint_at_most_twice_as_old(seed):
    times = irregular_times(seed, 3000)
    *_, kept = thinned(times, DAY)
    now = times[-1]
    assert now - times[0] > 2 * DAY > now - kept[0] >= DAY
    for moment in [time for time in times if time >= now - DAY]:
        found = max(time for time in kept if time <= moment)
        first_missed = times[times.index(found) + 1] if found < now else now
        assert moment - first_missed <= max(now - moment, 1)


def test_a_young_state_keeps_its_beginning():
    *_, kept = thinned(range(1000), DAY)
    assert kept[0] == 0


def test_with_no_span_only_the_last_two_stay():
    assert list(thinned([1, 2, 3, 4], 0)) == [[1], [1, 2], [2, 3], [3, 4]]
