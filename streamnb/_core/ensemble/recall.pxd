cimport cython

from streamnb._core.ensemble.covariance cimport Covariance
from streamnb._core.weighing.members cimport Member
from streamnb._core.ensemble.memory cimport Memory
from streamnb._core.ensemble.neighbours cimport Neighbours
from streamnb._core.weighing.matrix cimport WHOLE
from streamnb._core.ensemble.trees cimport Trees
from streamnb._core.naive.engine cimport Engine

cdef class Recall(Member):
    cdef Engine engine
    cdef Memory rows
    cdef Trees trees
    cdef Neighbours neighbours
    cdef Covariance covariance

    cdef collect(self)
    @cython.locals(size=Py_ssize_t)
    cdef tell(self)
    cdef reserve(self, y, Py_ssize_t classes)
    @cython.locals(moment=double)
    cdef apply(self, y, Py_ssize_t slot, double weight)
    cdef upkeep(self)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef subtract(self, Py_ssize_t slot)
