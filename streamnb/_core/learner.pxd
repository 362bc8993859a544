cimport cython

from streamnb._core.classes cimport Classes
from streamnb._core.lock cimport Lock, Work

@cython.locals(weight=double)
cpdef double weight_of(w) except -1
cdef int require_size(bint is_as_expected) except -1

cdef class Learner:
    cdef readonly Classes classes, offered
    cdef public Lock lock
    cdef readonly list parts, notices
    cdef public bint is_member
    cdef readonly set noticed
    cdef object fallback, answered
    cdef long long applied, answered_turn

    cpdef adopt(self, Learner part)
    cdef check(self, x, y, w, t)
    cdef reserve(self, y)
    cdef apply(self, y)
    cdef upkeep(self)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef reserve_unlearn(self)
    cdef subtract(self)
    cdef after_unlearn(self)
    cdef score(self, x)
    cdef bint found_evidence(self) except -1
    cpdef warn(self)
    @cython.final
    cdef inline learn_checked(self, y, bint keep_fallbacks)
    @cython.final
    cdef learn_reserved(self, y, bint keep_fallbacks)
    cpdef learn(self, x, y, w, t)
    cpdef learn_answered(self, x, y, t)
    @cython.final
    cdef inline learn_sample(self, x, y, w, t, bint is_unchanged)
    cpdef unlearn(self, x, y, w, t, bint exactly)
    cpdef predict(self, x)
    cpdef dict scores(self, x, bint as_probabilities)
    cpdef tuple answer(self, x)
    @cython.final
    cdef tuple answer_locked(self, x)
    cpdef bint has_evidence(self, x) except -1
    @cython.locals(count=Py_ssize_t)
    cpdef check_rows(self, rows, list labels, const double[::1] weights, list times)
    @cython.final
    cdef check_row(self, Py_ssize_t i, x, list labels, const double[::1] weights, list times)
    @cython.locals(count=Py_ssize_t)
    cpdef learn_rows(self, rows, list labels, const double[::1] weights, list times)
    cdef finish_rows(self, list rows, list labels, const double[::1] weights, list times)
    @cython.locals(i=Py_ssize_t)
    cdef learn_rows_from(self, Py_ssize_t start, list rows, list labels, const double[::1] weights, list times)
    @cython.locals(count=Py_ssize_t)
    cpdef score_rows(self, rows, double[:, ::1] scores)
