cimport cython

from streamnb._core.learner cimport Learner
from streamnb._core.per_sample cimport core_of

@cython.final
cdef class ServedModel:
    cdef public object model

    cpdef tuple answer(self, event)
    cpdef tuple answer_and_memo(self, event)

@cython.final
cdef class Teacher:
    cdef object _shown, _saved

    @cython.locals(core=Learner)
    cpdef check_label(self, label, tenant)
    cpdef learn(self, event, label, moment, memo)
    cpdef learn_answered(self, event, label, moment)
    cdef _teach_shard(self, Learner shown, event, label, moment)
