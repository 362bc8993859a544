cdef extern from "Python.h":
    bint is_ascii "PyUnicode_IS_ASCII"(object text)

cdef object _LEAST_INT, _MOST_INT

cpdef bytes name_of_key(bytes key)
cpdef bytes name_of_id(event_id)
cpdef bytes pack(features)
cdef _storable(value)
cdef bint _is_plain(value, int depth) except -1
cpdef bytes encode_entry(entry)
