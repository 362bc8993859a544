cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from libc.math cimport isnan, sqrt

cdef inline float *singles(bytes record) noexcept:
    return <float *>PyBytes_AS_STRING(record)

cdef Py_ssize_t ROW_BYTES, FEWEST_ROWS, MOST_ROWS, MOST_PENDING
cdef double RECENT_FROM, LONGEST_STRIDE, LEAST_SPREAD
cdef object _row

@cython.locals(stride=double)
cdef bint is_due(bytes record, long long number) noexcept
cdef bytes row_of(long long number, tuple fit)
cdef bytes with_fit(bytes record, long long number, tuple fit)
@cython.locals(rows="float *", both=bytes, new=Py_ssize_t, first=Py_ssize_t)
cdef bytes with_rows(bytes record, bytes added)

cdef class Fits:
    cdef readonly long long seen
    cdef bytes settled, pending, next_settled, next_pending
    cdef long long next_seen
    cdef double[::1] says, means, scales

    @cython.final
    cdef settle(self)
    cdef tuple measure(self)
    cdef reserve(self)
    cdef void follow(self, Fits whole) noexcept
    cdef void apply(self) noexcept
    @cython.locals(rows="float *", size=Py_ssize_t, own=bytes, misfit=double, worse=Py_ssize_t, row=Py_ssize_t,
                   part=Py_ssize_t)
    cpdef double rank(self, bytes record, tuple fit) except -1
    @cython.final
    @cython.locals(count=double, total=double, squares=double, value=double, mean=double, spread=double)
    cdef void standardise(self, float *rows, Py_ssize_t size, Py_ssize_t part) noexcept
    @cython.final
    @cython.locals(total=double, squares=double, value=double, part=Py_ssize_t)
    cdef double combined(self, float *rows, Py_ssize_t row) noexcept
