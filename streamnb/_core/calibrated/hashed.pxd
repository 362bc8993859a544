cimport cython
from libc.stdint cimport int64_t

from streamnb._core.columns.drafts cimport Drafts
from streamnb._core.columns.rows cimport Rows
from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport Clock
from streamnb._core.wide cimport add_logs, onward

cdef Py_ssize_t CACHED_ROWS
cdef double LEAST_STRENGTH

@cython.final
cdef class Likelihood:
    cdef Classes classes
    cdef double[::1] products, ratios, powers
    cdef double spread, bound
    cdef Py_ssize_t count, pending

    @cython.locals(products="double[::1]", ratios="double[::1]", powers="double[::1]", whole=double)
    cdef int start(self, const double[::1] totals, double strength) except -1
    cdef double gain(self, double total) noexcept
    cdef void flush(self) noexcept
    cdef Py_ssize_t finish(self) noexcept

@cython.final
cdef class HashedCounts(Rows):
    cdef Classes classes
    cdef Clock clock
    cdef readonly Py_ssize_t known, live
    cdef readonly bint crowded
    cdef bint blurred
    cdef readonly double[::1] totals

    @cython.locals(cell=Py_ssize_t, stop=Py_ssize_t, even=double, odd=double)
    cdef inline double weight(self, Py_ssize_t index) noexcept
    cpdef double count(self, unsigned long long key, Py_ssize_t slot) noexcept
    cdef void tally(self, double before, double after) noexcept
    @cython.locals(index=Py_ssize_t)
    cdef void add(self, int64_t place, Py_ssize_t slot, double amount) noexcept
    cdef void subtract(self, unsigned long long key, Py_ssize_t slot, double amount) noexcept
    @cython.locals(cell=Py_ssize_t)
    cdef void multiply(self, unsigned long long key, Likelihood likelihood) noexcept
    cdef void draft(self, unsigned long long key, double alpha, Drafts drafts, Py_ssize_t place) noexcept
    @cython.locals(cell=Py_ssize_t)
    cdef inline void draft_classes(self, Py_ssize_t index, double alpha, Drafts drafts, Py_ssize_t place,
                                   Py_ssize_t size) noexcept
    @cython.locals(i=Py_ssize_t)
    cdef Py_ssize_t score(self, const unsigned long long[::1] keys, Py_ssize_t start, Py_ssize_t stop, double alpha,
                          Likelihood likelihood) except -1
    cpdef prune(self)
    @cython.locals(cell=Py_ssize_t)
    cpdef recount(self)
    @cython.locals(weights="double[::1]")
    cpdef weights(self)
