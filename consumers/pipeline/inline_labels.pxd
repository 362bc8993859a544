from streamnb._hosting.served cimport Teacher
from streamnb.consumers.pipeline.step cimport LabelSource, Step

cdef class InlineLabels(LabelSource):
    cdef readonly Step step
    cdef readonly Teacher teacher
    cdef readonly object labels, check_time
    cdef readonly bint timed, unlearns
    cdef bint _passes_all

    cpdef take(self, answers, tuple record, tuple opened, tuple said, outcome)
