cimport cython

@cython.locals(dot=Py_ssize_t)
cpdef pop_path(dict x, str path)
cdef key_of(str path, value)

@cython.final
cdef class HistoryReader:
    cdef list paths
    cdef object fields
    cdef dict is_measured
    cdef tuple last

    @cython.locals(ids=list, last_ids=list, i=Py_ssize_t, place=Py_ssize_t)
    cpdef list take_keys(self, dict x)
    cpdef dict numbers_in(self, dict x)
    cdef walk(self, dict x, str prefix, Py_ssize_t depth, dict found)
    cdef bint measures(self, str path) except -1
