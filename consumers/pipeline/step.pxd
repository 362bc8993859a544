cimport cython

cdef class LabelSource:
    cdef public bint comes_later

    cpdef arrive(self, tuple record, tuple opened, outcome)
    cpdef take(self, answers, tuple record, tuple opened, tuple said, outcome)

@cython.final
cdef class Step:
    cdef readonly object served, reader, decider

    cpdef apply(self, answers, tuple record, LabelSource source, outcome)
    cpdef teach(self, teacher, event, label, moment, tuple said, outcome)
    cpdef settle(self, label, tuple said)
