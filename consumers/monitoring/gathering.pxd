cimport cython
from libc.math cimport log

cdef double SMALLEST_PROBABILITY

@cython.locals(
    truth="int[:]", predicted="int[:]", loss="double[:]", confidence="double[:]",
    i=Py_ssize_t, known=dict, said=dict, guessed=tuple, true=tuple, chance=double,
)
cpdef void gather(list labels, list predictions, list probabilities, identify, tuple columns) except *
