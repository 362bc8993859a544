cimport cython

from streamnb.consumers.outcome cimport Answers

cpdef bytes encode(value)
cdef object _fill(dict answer, tuple guess, event_id, bint with_id)
@cython.locals(i=Py_ssize_t, offset=cython.longlong, prefix=str)
cpdef list prediction_records(Answers answers, bint with_id)
@cython.locals(most=Py_ssize_t)
cpdef largest(list messages)
