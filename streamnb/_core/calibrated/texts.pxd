cimport cython
from libc.stdint cimport int64_t

from streamnb._core.calibrated.hashed cimport HashedCounts, Likelihood
from streamnb._core.calibrated.presence cimport Presence
from streamnb._core.reading.prose cimport Prose
from streamnb._core.columns.counts cimport PooledCounts
from streamnb._core.columns.vocabulary cimport hint

cdef long long QUEUED
cdef Py_ssize_t HEADER, ABREAST
cdef unsigned long long NOWHERE

cdef class Texts(PooledCounts):
    cdef Likelihood likelihood
    cdef readonly Presence presence
    cdef readonly HashedCounts wholes, pairs, grams
    cdef unsigned long long[::1] queue
    cdef Py_ssize_t queued, emptied
    cdef int[::1] heads

    cdef double present(self, Py_ssize_t slot) noexcept
    @cython.locals(wholes=HashedCounts, pairs=HashedCounts, grams=HashedCounts)
    cdef add_tables(self)
    cdef Py_ssize_t live(self) noexcept
    @cython.locals(start=Py_ssize_t, i=Py_ssize_t)
    cdef Py_ssize_t enqueue(self, Prose prose) except -1
    @cython.locals(prose=Prose, start=Py_ssize_t, i=Py_ssize_t)
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(start=Py_ssize_t, i=Py_ssize_t, added=Py_ssize_t, first_pair=Py_ssize_t, first_gram=Py_ssize_t,
                   size=Py_ssize_t)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef int prefetch(self, item, int step) except -1
    cpdef Py_ssize_t score_whole(self, Prose prose) except -1
    @cython.locals(start=Py_ssize_t, count=Py_ssize_t, cell=Py_ssize_t, index=Py_ssize_t)
    cpdef Py_ssize_t score_words(self, Prose prose) except -1
    @cython.final
    @cython.locals(cell=Py_ssize_t, total=double, gain=double)
    cdef void multiply(self, Py_ssize_t head) noexcept
    cpdef Py_ssize_t score_pairs(self, Prose prose) except -1
    cpdef Py_ssize_t score_grams(self, Prose prose) except -1
    cpdef Py_ssize_t score_keys(self, HashedCounts table, const unsigned long long[::1] keys) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(prose=Prose, start=Py_ssize_t, i=Py_ssize_t, place=cython.longlong)
    cdef int64_t locate(self, item, Py_ssize_t slot) except -2
    @cython.locals(start=Py_ssize_t, i=Py_ssize_t, live=Py_ssize_t, first_pair=Py_ssize_t, first_gram=Py_ssize_t,
                   size=Py_ssize_t)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.locals(gone=Py_ssize_t)
    cdef Py_ssize_t prune(self, item) except -1
