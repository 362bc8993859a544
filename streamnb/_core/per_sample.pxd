cimport cython

from streamnb._core.learner cimport Learner

@cython.locals(core=Learner)
cdef Learner core_of(model)
