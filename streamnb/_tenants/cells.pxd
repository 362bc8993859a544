cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING

from streamnb._core.columns.rows cimport as_int
from streamnb._core.columns.vocabulary cimport hint

cdef inline double* doubles(bytearray cells) noexcept:
    return <double*>PyByteArray_AS_STRING(cells)

cdef long long WEIGHT, TOKEN_COUNT, RECENT, MOMENT, CLASS_LIMIT
cdef unsigned long long HASH_BITS, SPREAD, LOW_HALF
cdef double LARGEST_TAG, FORGOTTEN
cdef Py_ssize_t CELL_BYTES

cdef long long cell_key(unsigned long long code, long long sort) noexcept
@cython.locals(data="double*", count=Py_ssize_t, cell=Py_ssize_t)
cpdef Py_ssize_t cell_count(bytearray cells) noexcept

@cython.final
cdef class Cells:
    cdef readonly double[::1] row
    cdef bytearray cells
    cdef double* data
    cdef Py_ssize_t size, classes, step, position

    cpdef int open(self, bytearray cells, Py_ssize_t classes) except -1
    cpdef Py_ssize_t used(self) noexcept
    cdef bint has_room(self, Py_ssize_t count) noexcept
    @cython.locals(code=cython.ulonglong)
    cdef inline Py_ssize_t first(self, unsigned long long key) noexcept
    cdef inline Py_ssize_t following(self) noexcept
    cdef void prefetch(self, long long key) noexcept
    @cython.locals(at=Py_ssize_t, least=cython.longlong, own=cython.longlong, total=double)
    cpdef double read(self, long long key) noexcept
    @cython.locals(at=Py_ssize_t, tag=double)
    cdef Py_ssize_t find(self, long long key, Py_ssize_t own) noexcept
    @cython.locals(value=double)
    cdef double value(self, long long key, Py_ssize_t own) noexcept
    cdef void add(self, long long key, Py_ssize_t own, double amount) noexcept
    cdef void set(self, long long key, Py_ssize_t own, double value) noexcept
    @cython.locals(at=Py_ssize_t, least=cython.longlong, value=double)
    cdef void fade(self, long long key, double factor) noexcept
    @cython.locals(data="double*", cell=Py_ssize_t, tag=double, value=double, is_valid=bint, key=cython.longlong,
                   own=Py_ssize_t)
    cpdef absorb(self, bytearray source, list owns, double factor, double dust)
