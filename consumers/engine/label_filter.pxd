cimport cython

from streamnb.consumers.spellings cimport Spellings

@cython.final
cdef class LabelFilter:
    cdef readonly object settings
    cdef readonly Spellings spellings
    cdef readonly bint has_dropped
    cdef bint _has_skips
    cdef object _renames, _renames_by_essence, _classes

    cpdef renamed(self, label, tenant=*)
    cdef _by_option(self, label)
    cpdef tuple renamed_guess(self, tuple guess)
    cpdef bint skips(self, long long timestamp) except -1
    cpdef admitted(self, label, tenant=*)
