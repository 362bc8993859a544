cimport cython
from libc.math cimport log

from streamnb.consumers.outcome cimport Scored

cdef double SMALLEST_PROBABILITY

@cython.locals(
    truth="int[:]", predicted="int[:]", loss="double[:]", confidence="double[:]", acted="unsigned char[:]",
    i=Py_ssize_t, count=Py_ssize_t, known=dict, said=dict, guessed=tuple, true=tuple, chance=double,
)
cpdef Py_ssize_t gather(Scored scored, identify, rows) except -1
@cython.locals(i=Py_ssize_t, found=dict, matches=list)
cpdef dict matches_by_code(const int[:] codes, const int[:] others)
