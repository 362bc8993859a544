cimport cython
from libc.math cimport INFINITY, sqrt

from streamnb._core.classes cimport Classes
from streamnb._core.naive.engine cimport Engine
from streamnb._core.learner cimport Learner, weight_of

cdef double CLIP, DAMPING
cdef Py_ssize_t SHARED, PRIOR, FIRST_FIELD

cdef void adagrad(double[:, ::1] table, Py_ssize_t row, double gradient, double rate) noexcept

@cython.final
cdef class Member:
    cdef readonly Engine engine
    cdef readonly bint takes_time
    cdef public dict rows
    cdef public double[:, ::1] votes
    cdef readonly int[::1] slots

    @cython.locals(row=Py_ssize_t)
    cdef Py_ssize_t row_of(self, path) except -1
    cdef drop_old_rows(self)
    cpdef double weight(self, Py_ssize_t row) noexcept

cdef class Blend(Learner):
    cdef readonly list members
    cdef list owners, paths
    cdef double rate, weight
    cdef Py_ssize_t count
    cdef double[:, ::1] biases, values
    cdef double[::1] errors

    @cython.locals(slot=Py_ssize_t)
    cpdef Py_ssize_t class_slot(self, label) except -1
    @cython.locals(top=double, low=double, score=double, forgotten=double)
    cdef take_term(self, Member member, path)
    @cython.locals(evidence=int)
    cdef collect(self, Member member)
    @cython.locals(member=Member)
    cdef double term_weight(self, Py_ssize_t term) except? -1
    @cython.locals(member=Member)
    cdef blend(self)
    @cython.locals(member=Member)
    cdef score(self, x)
    @cython.locals(member=Member)
    cdef check(self, x, y, w, t)
    @cython.locals(member=Member, slot=Py_ssize_t)
    cdef apply(self, y)
    @cython.locals(member=Member, row=Py_ssize_t, shared=double, gradient=double)
    cdef descend(self, Py_ssize_t slot)
    cpdef warn(self)
    cpdef unlearn(self, x, y, w, t)
