cimport cython

@cython.final
cdef class LabelFilter:
    cdef readonly object settings
    cdef object _renames, _classes

    cpdef renamed(self, label)
    cpdef tuple renamed_guess(self, tuple guess)
    cpdef bint skips(self, timestamp) except -1
    cpdef admitted(self, label)
