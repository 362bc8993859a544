cimport cython

from streamnb._core.columns.column cimport Column
from streamnb._core.reading.rules cimport ReadingRules
from streamnb._core.reading.text cimport cut

cdef int AUTOMATIC, GAUSSIAN, LOGNORMAL, HISTOGRAM, CATEGORICAL, MULTINOMIAL, BERNOULLI, IGNORE, VECTOR

@cython.final
cdef class Field:
    cdef readonly object path
    cdef readonly int kind
    cdef readonly bint names_id, names_time, names_date
    cdef bint is_plain
    cdef object key
    cdef double least_time
    cdef dict children
    cdef public Column numbers, tokens, vector

    cpdef bint is_stored(self) noexcept

@cython.final
cdef class Fields:
    cdef readonly dict features
    cdef dict by_path
    cdef list globs, recent
    cdef readonly Field root
    cdef readonly dict stored
    cdef readonly ReadingRules rules
    cdef public Py_ssize_t limit
    cdef Py_ssize_t position, routes, route_limit

    cpdef Py_ssize_t room(self) except? -1
    cpdef Field at(self, path)
    @cython.locals(field=Field)
    cpdef Field child(self, Field parent, key)
    @cython.locals(field=Field)
    cdef Field look_up(self, Field parent, key)
    @cython.locals(field=Field)
    cpdef trim(self)
