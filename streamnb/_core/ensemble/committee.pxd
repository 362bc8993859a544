cimport cython

from streamnb._core.ensemble.members cimport EngineMember, Member
from streamnb._core.ensemble.sheet cimport Sheet
from streamnb._core.ensemble.weights cimport Weights
from streamnb._core.learner cimport Learner
from streamnb._core.naive.engine cimport Engine

cdef class Committee(Learner):
    cdef readonly list members, speakers
    cdef readonly Engine lead
    cdef readonly Sheet sheet
    cdef readonly Weights weights
    cdef Weights borrowed
    cdef readonly bint owns_classes
    cdef bint is_scored

    @cython.locals(member=Member, sheet=Sheet)
    cpdef use(self, Weights weights)
    cpdef warn(self)
