cimport cython
from libc.stdint cimport int64_t

from streamnb._core.columns.vocabulary cimport hint

cdef unsigned long long MULTIPLIER, LOW_HALF
cdef Py_ssize_t SPARE_POSITIONS

# `int`, which Cython would route through a Python object.
cdef inline Py_ssize_t as_int(double value) noexcept:
    return <Py_ssize_t>value

cdef inline Py_ssize_t room_for(Py_ssize_t length) noexcept:
    cdef Py_ssize_t room = 1
    while room < length:
        room *= 2
    return room

cdef class Rows:
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t used
    cdef readonly unsigned long long[::1] keys
    cdef readonly unsigned char[::1] hits
    cdef int[::1] table, starts, lengths, owners
    cdef double[::1] values

    @cython.final
    @cython.locals(code=cython.ulonglong)
    cdef inline Py_ssize_t home(self, unsigned long long key, Py_ssize_t mask) noexcept
    @cython.final
    @cython.locals(position=Py_ssize_t)
    cdef inline Py_ssize_t probe(self, unsigned long long key) noexcept
    @cython.final
    cdef inline Py_ssize_t find(self, unsigned long long key) noexcept
    @cython.final
    @cython.locals(i=Py_ssize_t, index=Py_ssize_t, first=Py_ssize_t, last=Py_ssize_t)
    cdef void prefetch(self, const unsigned long long[::1] keys, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.final
    @cython.locals(cell=Py_ssize_t)
    cdef inline Py_ssize_t cell_of(self, Py_ssize_t index, Py_ssize_t owner) noexcept
    @cython.final
    @cython.locals(index=int64_t, cell=Py_ssize_t)
    cdef int64_t reserve(self, unsigned long long key, Py_ssize_t owner) except -1
    @cython.final
    @cython.locals(cell=Py_ssize_t, length=Py_ssize_t, i=Py_ssize_t, is_full=bint)
    cdef int64_t add_cell(self, int64_t index, unsigned long long key, Py_ssize_t owner) except -1
    @cython.final
    cdef Py_ssize_t cell_at(self, int64_t place) noexcept
    @cython.final
    @cython.locals(keys="unsigned long long[::1]", hits="unsigned char[::1]", starts="int[::1]", lengths="int[::1]",
                   table="int[::1]", position=Py_ssize_t)
    cdef grow_keys(self)
    @cython.final
    @cython.locals(owners="int[::1]", values="double[::1]", used=Py_ssize_t, needed=Py_ssize_t, i=Py_ssize_t)
    cdef repack(self, Py_ssize_t spare)
    @cython.locals(lengths="int[::1]", owners="int[::1]", values="double[::1]", used=Py_ssize_t, cell=Py_ssize_t)
    cpdef tuple cells(self)
    @cython.locals(at=Py_ssize_t, cell=Py_ssize_t, start=Py_ssize_t, i=Py_ssize_t)
    cpdef add_cells(self, const unsigned long long[::1] keys, const int[::1] lengths, const int[::1] owners,
                    const double[::1] values)
    @cython.locals(fresh=Rows)
    cpdef refill(self, lengths, owners, values)
