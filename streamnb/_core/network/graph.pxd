cimport cython
from libc.math cimport NAN, log

from streamnb._core.classes cimport Classes
from streamnb._core.columns.column cimport Column

cdef double BACK_OFF

@cython.final
cdef class Node:
    cdef readonly object path
    cdef readonly Column column
    cdef readonly bint is_numeric
    cdef public dict categories
    cdef public double[::1] edges
    cdef public Py_ssize_t offset, room
    cdef public list chain
    cdef public int role

    cpdef Py_ssize_t size(self) noexcept
    cdef double value_of(self, double number, item) except? -1
    @cython.locals(state=int)
    cdef int state_of(self, double value) noexcept

@cython.final
cdef class Table:
    cdef double[:, ::1] counts
    cdef Py_ssize_t start
    cdef int[::1] members, strides

@cython.final
cdef class Graph:
    cdef readonly Classes classes
    cdef public list nodes, wide
    cdef public double[:, :, ::1] pairs
    cdef public double[::1] values, chances, plain
    cdef readonly int[::1] states, positions

    cdef Node node(self, Py_ssize_t index)
    cdef find_states(self)
    @cython.locals(cell=Py_ssize_t)
    cdef Py_ssize_t locate(self, Table table, Py_ssize_t skip) noexcept
    cdef count(self, Py_ssize_t slot, double weight)
    @cython.locals(table=Table)
    cdef count_in(self, list tables, Py_ssize_t slot, double weight)
    @cython.locals(table=Table, j=Py_ssize_t, a=Py_ssize_t, b=Py_ssize_t)
    cdef subtract(self, Py_ssize_t slot, double weight)
    @cython.locals(chosen="int[::1]", i=Py_ssize_t, j=Py_ssize_t)
    cpdef count_rows(self, list nodes, list tables, const double[:, ::1] rows,
                     const int[::1] slots, const double[::1] weights)
    @cython.locals(table=Table, context=double, depth=int)
    cdef int score_parents(self, Node node) except -1
    @cython.locals(table=Table, context=double, total=double)
    cdef int score_class_parent(self, Node node) except -1
