cimport cython
from libc.math cimport NAN, exp2

from streamnb._core.reading.prose cimport Prose, key_of
from streamnb._core.clock cimport Clock
from streamnb._core.reading.sample cimport NUMBER, TOKEN, Sample

cdef Py_ssize_t ROWS, MAX_AXES

cdef category_at(Sample sample, Py_ssize_t i)

@cython.final
cdef class Memory:
    cdef Clock clock
    cdef readonly list axes
    cdef readonly dict numbers, categories
    cdef readonly Py_ssize_t size, width, active_count
    cdef readonly long long seen, next_review
    cdef readonly double[::1] query
    cdef readonly double[:, ::1] values
    cdef readonly int[::1] slots, active
    cdef readonly double[::1] weights, moments, centres, spreads, relevance
    cdef readonly unsigned char[::1] is_category

    @cython.locals(is_number=bint, axis=Py_ssize_t, code=cython.ulonglong)
    cdef read(self, Sample sample, bint admits)
    cdef bint has_query(self) noexcept
    cdef Py_ssize_t admit(self, path, bint is_category) except -2
    @cython.locals(values="double[:, ::1]", slots="int[::1]", weights="double[::1]", moments="double[::1]")
    cdef resize(self, Py_ssize_t axes, Py_ssize_t rows)
    cdef reserve(self, Sample sample)
    @cython.locals(row=Py_ssize_t)
    cdef void add(self, Py_ssize_t slot, double weight, double moment) noexcept
    @cython.locals(age=Py_ssize_t)
    cdef Py_ssize_t find(self, Py_ssize_t slot) noexcept
    cdef bint is_query(self, Py_ssize_t row) noexcept
    cdef void blank(self, Py_ssize_t row) noexcept
    cdef void drop_class(self, Py_ssize_t slot) noexcept
    cdef Py_ssize_t row_of(self, Py_ssize_t age) noexcept
    cdef double fade(self, double moment) noexcept
    cdef double weight(self, Py_ssize_t row) noexcept
    @cython.locals(centres="double[::1]", spreads="double[::1]")
    cpdef review(self)
    cdef void find_active(self) noexcept
