cimport cython
from libc.math cimport log

from streamnb._core.weighing.matrix cimport WHOLE, TermMatrix
from streamnb._core.weighing.member_set cimport MemberSet
from streamnb._core.weighing.members cimport EngineMember, Member
from streamnb._core.weighing.memo cimport class_code, read_memo, write_memo
from streamnb._core.learner cimport weight_of
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.sample cimport Sample

cdef Py_ssize_t UNUSABLE

cdef class Blend(MemberSet):
    cdef public bint reuses_terms
    cdef bint has_corrections, descends
    cdef Sample scored
    cdef double rate, own_rate, patience, surprise, weight
    cdef Py_ssize_t slot, run

    @cython.locals(member=Member)
    cdef collect(self)
    @cython.locals(member=Member)
    cdef score(self, x)
    cdef bint was_just_scored(self) except -1
    @cython.locals(matrix=TermMatrix, term=Py_ssize_t, c=Py_ssize_t)
    cdef bint found_evidence(self) except -1
    @cython.locals(engine=Engine)
    cdef bint recognises_sample(self) except -1
    @cython.locals(member=Member)
    cdef check(self, x, y, w, t)
    cdef learn_hosted(self, x, y, t, bytes memo, Blend whole)
    cdef reserve(self, y)
    cdef bint may_lose_classes(self) except -1
    @cython.locals(slot=Py_ssize_t, can_judge=bint)
    cdef bytes memo(self)
    cdef reserve_weights(self, y, bytes memo)
    @cython.locals(member=Member, slot=Py_ssize_t)
    cdef reserve_counts(self, y)
    @cython.locals(total=double)
    cdef bint follow_run(self, Py_ssize_t slot) except -1
    @cython.locals(member=Member, column=Py_ssize_t)
    cdef judge(self, Py_ssize_t slot, bytes memo)
    cdef find_errors(self, Py_ssize_t slot)
    cdef Py_ssize_t recall(self, Py_ssize_t slot, bytes memo) except -3
    @cython.locals(member=Member)
    cdef apply(self, y)
    @cython.locals(engine=Engine, count=Py_ssize_t)
    cdef Py_ssize_t field_count(self) except -1
    @cython.locals(member=Member)
    cdef upkeep(self)
    @cython.locals(member=Member)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    @cython.locals(engine=Engine)
    cdef reserve_unlearn(self)
    @cython.locals(member=Member)
    cdef subtract(self)
    @cython.locals(engine=Engine)
    cdef after_unlearn(self)
