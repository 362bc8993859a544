cimport cython

from streamnb.consumers.events.reader cimport EventReader

cdef class LabelSource:
    cdef public bint comes_later

    cpdef arrive(self, tuple record, tuple opened, outcome)
    cpdef take(self, answers, tuple record, tuple opened, tuple said, outcome)

@cython.final
cdef class Step:
    cdef readonly object served, decider
    cdef readonly EventReader reader

    @cython.locals(done=Py_ssize_t)
    cpdef run(self, backlog, LabelSource source, outcome, has_time)
    cpdef apply(self, answers, tuple record, LabelSource source, outcome)
    cpdef teach(self, teacher, event, label, moment, tuple said, outcome)
    cpdef settle(self, label, tuple said)
