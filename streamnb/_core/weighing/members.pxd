cimport cython
from libc.math cimport INFINITY

from streamnb._core.classes cimport Classes
from streamnb._core.weighing.matrix cimport WHOLE, TermMatrix
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.sample cimport Sample
from streamnb._core.wide cimport onward

cdef class Member:
    cdef readonly list kinds
    cdef public Py_ssize_t first_kind
    cdef public Classes classes
    cdef public TermMatrix matrix
    cdef double[::1] scores

    cdef read(self, x)
    cdef collect(self)
    cdef check(self, x, y, w, t)
    cdef take_errors(self)
    cdef reserve(self, y, Py_ssize_t classes)
    cdef apply(self, y, Py_ssize_t slot, double weight)
    cdef upkeep(self)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef subtract(self, Py_ssize_t slot)
    cdef Py_ssize_t place_count(self) noexcept
    cdef path_at(self, Py_ssize_t place)
    @cython.final
    cdef int clear_scores(self) except -1
    @cython.final
    cdef int take(self, Py_ssize_t kind, Py_ssize_t place, path, double scale) except -1

cdef class EngineMember(Member):
    cdef readonly Engine engine
    cdef readonly bint takes_time
    cdef readonly int[::1] slots
    cdef int[::1] found
    cdef bint is_aligned
    cdef list our_labels, its_labels

    cdef read(self, x)
    @cython.final
    @cython.locals(known=Classes, is_stale=bint, slot=Py_ssize_t, slots="int[::1]", found="int[::1]")
    cdef begin(self)
    @cython.final
    @cython.locals(known=Classes)
    cdef int take_term(self, Py_ssize_t kind, Py_ssize_t place, double scale) except -1
    @cython.final
    cdef void align_scores(self, double low) noexcept
    @cython.locals(evidence=int, sample=Sample)
    cdef collect(self)
    cdef check(self, x, y, w, t)
    cdef reserve(self, y, Py_ssize_t classes)
    cdef apply(self, y, Py_ssize_t slot, double weight)
    cdef upkeep(self)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef subtract(self, Py_ssize_t slot)
    cdef Py_ssize_t place_count(self) noexcept
    cdef path_at(self, Py_ssize_t place)
