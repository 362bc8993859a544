cimport cython

from streamnb._core.calibrated.misfit cimport VECTORS, TEXTS, Misfit
from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.sample cimport POINT, TOKEN, Sample
from streamnb._tenants.keys cimport BUCKETS, CURVE, WORDS, SampleKeys
from streamnb._tenants.offer cimport Offer

@cython.locals(per_unit=double, is_private=bint, is_token=bint, kind=int, place=int)
cdef tuple own_fit(Misfit misfit, Offer offer, SampleKeys entries, Sample sample)
@cython.locals(unit=double, square=double, variance=double)
cdef void read_moments(Misfit misfit, Offer offer, SampleKeys entries, Py_ssize_t i) noexcept
