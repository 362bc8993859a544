cimport cython

from streamnb._core.classes cimport Classes
from streamnb._tenants.cells cimport WEIGHT, Cells
from streamnb._tenants.keys cimport habit_key

cdef Py_ssize_t LIKELIEST
cdef double HABIT_PRIOR, OWN_SHARE

@cython.final
cdef class Offer:
    cdef readonly Classes everyones, classes
    cdef readonly Cells cells
    cdef readonly int[::1] order, slots, likeliest
    cdef readonly double[::1] shared, habits, expected, counts
    cdef readonly Py_ssize_t owned, consulted
    cdef double total

    @cython.locals(labels=tuple, aliases=tuple, slot=Py_ssize_t)
    cdef lay_out(self, tenant)
    cpdef Py_ssize_t shared_slot(self, label) except -2
    cdef Py_ssize_t append(self, label) except -1
    cdef Py_ssize_t slot_of(self, label) except -2
    @cython.locals(total=double)
    cdef follow_aliases(self, tuple aliases)
    cdef void find_likeliest(self) noexcept
    @cython.locals(own_share=double, share=double)
    cdef expect(self)
