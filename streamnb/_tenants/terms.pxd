cimport cython
from libc.math cimport log, sqrt

from streamnb._core.reading.prose cimport key_of
from streamnb._core.reading.sample cimport Sample
from streamnb._core.weighing.matrix cimport WHOLE
from streamnb._core.weighing.members cimport Member
from streamnb._tenants.keys cimport BUCKETS, CURVE, EXPECTED, HABITS, LATEST, PRIOR, SAME_SAMPLE, SAME_TEXT, SHARED, USED, WORDS, SampleKeys
from streamnb._tenants.offer cimport Offer

cdef double LEAST_SHARE, SMOOTHING
cdef unsigned long long NAME_BITS

cpdef field_code(path)

cdef class OwnTerms(Member):
    cdef Offer offer
    cdef Sample sample
    cdef readonly SampleKeys entries
    cdef double[::1] products, sizes, means
    cdef double least

    cdef Py_ssize_t place_count(self) noexcept
    cdef path_at(self, Py_ssize_t place)
    @cython.locals(kind=int)
    cdef collect(self)
    @cython.locals(share=double)
    cdef collect_expectations(self)
    cdef collect_priors(self)
    cdef void add_ratio(self, Py_ssize_t own, double excess) noexcept
    @cython.locals(known=Py_ssize_t, place=Py_ssize_t)
    cdef collect_entries(self, int kind)
    cdef int begin_entries(self) except -1
    cdef void end_entries(self) noexcept
    cdef int take_entries(self, int kind, Py_ssize_t place, Py_ssize_t known) except -1
    cdef int score_entry(self, Py_ssize_t i) noexcept
    @cython.locals(expected=double)
    cdef double usual_share(self, int kind, Py_ssize_t slot) noexcept
    cdef void score_token(self, double total) noexcept
    @cython.locals(squares=double, spread=double)
    cdef int score_curve(self, Py_ssize_t i, double total) noexcept
