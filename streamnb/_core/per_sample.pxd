cimport cython

from streamnb._core.learner cimport Learner
from streamnb._core.lock cimport Lock

@cython.locals(core=Learner)
cdef Learner core_of(model)

@cython.final
cdef class HeldCore:
    cdef object model
    cdef Lock lock
