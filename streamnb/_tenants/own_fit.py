"""How badly a sample fits a tenant's private classes, by that tenant's counts alone."""

import cython

from .._core.calibrated.misfit import Misfit
from .._core.reading.prose import Prose
from .._core.reading.sample import Sample
from .._core.weighing.fits import Fit
from .keys import SampleKeys
from .offer import Offer

if not cython.compiled:
    from .._core.calibrated.misfit import TEXTS, VECTORS
    from .._core.reading.sample import POINT, TOKEN
    from .keys import BUCKETS, CURVE, WORDS


def own_fit(misfit: Misfit, offer: Offer, entries: SampleKeys, sample: Sample) -> Fit:
    """The offer must be laid out for the tenant, and the entries be the sample's."""
    per_unit = 1 / offer.classes.clock.unit
    misfit.start(offer.owned)
    for own in range(offer.owned):
        is_private = offer.slots[own] >= offer.everyones.size and offer.counts[own] > offer.classes.clock.floor
        misfit.set_size(own, offer.counts[own] * per_unit if is_private else 0.0)
    for i in range(entries.size):
        kind, place = entries.kinds[i], entries.places[i]
        is_token = kind == WORDS and sample.roles[place] == TOKEN
        if not (is_token or kind == CURVE or (kind == BUCKETS and sample.roles[place] == POINT)):
            continue
        offer.cells.read(entries.keys[i])
        for own in range(offer.owned):
            if kind == CURVE:
                misfit.counts[own] = offer.cells.row[own] * per_unit if misfit.sizes[own] else 0.0
            elif offer.cells.row[own] > offer.classes.clock.floor:
                misfit.note(own, offer.cells.row[own] * per_unit)
        if kind == CURVE:
            read_moments(misfit, offer, entries, i)
            misfit.add_number(entries.amounts[i + 1])
        elif is_token and type(sample.items[place]) is not Prose:
            misfit.add_category()
        else:
            misfit.add_word(TEXTS if is_token else VECTORS)
    return misfit.fit()


def read_moments(misfit: Misfit, offer: Offer, entries: SampleKeys, i: int) -> None:
    """The two entries after a number's count are the sums of its values and of their squares."""
    unit = offer.classes.clock.unit
    offer.cells.read(entries.keys[i + 1])
    for own in range(offer.owned):
        misfit.means[own] = offer.cells.row[own] / (misfit.counts[own] * unit) if misfit.counts[own] > 0 else 0.0
    offer.cells.read(entries.keys[i + 2])
    for own in range(offer.owned):
        square = offer.cells.row[own] / (misfit.counts[own] * unit) if misfit.counts[own] > 0 else 0.0
        variance = square - misfit.means[own] * misfit.means[own]
        misfit.variances[own] = variance if variance > 1e-11 * square else 0.0  # less is rounding error
