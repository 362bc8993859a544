cimport cython

@cython.locals(i=Py_ssize_t, j=Py_ssize_t, template=dict, row=dict, column=list, rows=list)
cpdef list dicts_of(list names, list columns)

@cython.locals(size=Py_ssize_t, start=Py_ssize_t, point=Py_ssize_t, i=Py_ssize_t, letter=Py_UCS4, whole=cython.longlong)
cdef plain_number(str cell, bint decimals)

@cython.final
cdef class CellColumn:
    cdef readonly str name
    cdef dict known
    cdef object read
    cdef bint decimals

@cython.final
cdef class CellRows:
    cdef list columns
    cdef dict template

    @cython.locals(j=Py_ssize_t, column=CellColumn, event=dict)
    cpdef dict event(self, list cells)
