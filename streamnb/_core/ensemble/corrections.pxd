cimport cython
from libc.math cimport ilogb, ldexp, sqrt

from streamnb._core.columns.rows cimport as_int
from streamnb._core.reading.prose cimport Prose, chained, key_of
from streamnb._core.columns.rows cimport Rows
from streamnb._core.weighing.members cimport Member
from streamnb._core.ensemble.memory cimport category_at
from streamnb._core.reading.fields cimport Fields
from streamnb._core.reading.sample cimport NUMBER, Sample

cdef Py_ssize_t ENERGY, MAX_CORRECTED
cdef double SMALL_ERROR, TEXT_RATE, RATE, TEXT_DAMPING, DAMPING, FINE, NUMBER_SIZE

@cython.locals(exponent=cython.longlong, step=cython.longlong)
cdef unsigned long long bin_of(double number) noexcept

cdef class Corrections(Member):
    cdef Sample sample
    cdef Fields fields
    cdef Rows rows
    cdef Py_ssize_t limit, count, corrected
    cdef unsigned long long[::1] keys
    cdef double[::1] sizes, errors
    cdef int[::1] places, indexes, slots
    cdef unsigned char[::1] is_text

    @cython.locals(keys="unsigned long long[::1]", sizes="double[::1]", places="int[::1]", flags="unsigned char[::1]")
    cdef add(self, Py_ssize_t place, unsigned long long key, double size, bint is_text)
    @cython.locals(i=Py_ssize_t)
    cdef add_keys(self, Py_ssize_t place, unsigned long long salt, Prose prose, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(prose=Prose, salt=cython.ulonglong)
    cdef find_keys(self)
    @cython.locals(index=Py_ssize_t, cell=Py_ssize_t, known=bint)
    cdef collect(self)
    @cython.locals(at=Py_ssize_t, error=double)
    cdef take_errors(self)
    @cython.locals(index=Py_ssize_t)
    cdef reserve(self, y, Py_ssize_t classes)
    @cython.locals(index=Py_ssize_t, cell=Py_ssize_t, energy=double, step=double)
    cdef apply(self, y, Py_ssize_t slot, double weight)
    cdef upkeep(self)
    cdef Py_ssize_t place_count(self) noexcept
    cdef path_at(self, Py_ssize_t place)
