cimport cython

@cython.final
cdef class Spellings:
    cdef object _model
    cdef dict _listed, _classes, _votes, _class_of, _uncounted
    cdef set _current, _saved, _literals
    cdef bint _has_tenants, _has_private

    cpdef class_of(self, label, bint is_sample, tenant=*)
    cpdef bint are_current(self, names) except -1
