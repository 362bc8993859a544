cimport cython

from streamnb._core.weighing.fits cimport Fits
from streamnb._core.weighing.members cimport EngineMember, Member
from streamnb._core.weighing.matrix cimport TermMatrix
from streamnb._core.weighing.weights cimport Weights
from streamnb._core.classes cimport Classes
from streamnb._core.learner cimport Learner
from streamnb._core.naive.engine cimport Engine

cdef class MemberSet(Learner):
    cdef readonly list members, member_of_kind
    cdef readonly Engine lead
    cdef readonly TermMatrix matrix
    cdef readonly Weights weights
    cdef readonly Fits fits
    cdef Weights borrowed
    cdef Classes lender
    cdef readonly bint owns_classes
    cdef bint is_scored

    @cython.locals(member=Member, matrix=TermMatrix)
    cpdef use(self, Weights weights)
    cpdef warn(self)
