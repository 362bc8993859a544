cimport cython

from streamnb._hosting.served cimport ServedModel, Teacher
from streamnb.consumers.events.reader cimport EventReader
from streamnb.consumers.outcome cimport Answers, Outcome

cdef class LabelSource:
    cdef public bint comes_later

    cpdef arrive(self, tuple record, tuple opened, outcome)
    cpdef take(self, answers, tuple record, tuple opened, tuple said, outcome)

@cython.final
cdef class Step:
    cdef readonly ServedModel served
    cdef readonly object decider
    cdef readonly EventReader reader

    @cython.locals(done=Py_ssize_t)
    cpdef run(self, backlog, LabelSource source, Outcome outcome, has_time)
    cpdef apply(self, Answers answers, tuple record, LabelSource source, Outcome outcome)
    cpdef teach(self, Teacher teacher, event, label, moment, tuple said, Outcome outcome)
    @cython.locals(guess=tuple)
    cpdef count_learnt(self, label, tuple said, Outcome outcome)
    cpdef settle(self, label, tuple said)
