cimport cython

from streamnb._core.classes cimport Classes
from streamnb._core.lock cimport Lock

@cython.locals(weight=double)
cpdef double weight_of(w) except -1

cdef class Learner:
    cdef readonly Classes classes
    cdef public Lock lock

    cdef check(self, x, y, w, t)
    cdef apply(self, y)
    cdef score(self, x)
    cpdef unlearn(self, x, y, w, t)
    cpdef warn(self)
    cpdef learn(self, x, y, w, t)
    cpdef predict(self, x)
    cpdef dict scores(self, x, bint as_probabilities)
    @cython.locals(i=Py_ssize_t)
    cpdef check_rows(self, rows, list labels, const double[::1] weights, list times)
    @cython.locals(i=Py_ssize_t)
    cpdef learn_rows(self, rows, list labels, const double[::1] weights, list times)
    @cython.locals(i=Py_ssize_t)
    cpdef score_rows(self, rows, double[:, ::1] scores)
