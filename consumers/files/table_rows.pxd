cimport cython

cdef int RECENT_CELLS

@cython.locals(first=Py_ssize_t, point=Py_ssize_t, i=Py_ssize_t, letter=Py_UCS4, digits=cython.longlong, scale=double,
               whole_digits=Py_ssize_t)
cdef plain_number(str text, Py_ssize_t start, Py_ssize_t end, bint decimals)
cdef bint lies_at(str cell, str text, Py_ssize_t start, Py_ssize_t end) except -1

@cython.final
cdef class CellColumn:
    cdef readonly str name
    cdef dict known
    cdef object read, latest
    cdef bint integers, decimals, has_missing_numbers

@cython.final
cdef class TableRows:
    cdef readonly object line
    cdef list columns, figures, recent
    cdef set names
    cdef bint is_watching
    cdef dict latest
    cdef object splitter, mend, headings
    cdef Py_UCS4 delimiter
    cdef str text, initials
    cdef Py_ssize_t width, most_cells
    cdef int[::1] starts, ends, codes

    @cython.locals(delimiter=Py_UCS4, letter=Py_UCS4, j=int, start=int, i=int, code=int, quotes=int)
    cdef bint take_line(self, str text) except -1
    cdef inline bint take_cell(self, int j, int start, int end, int quotes, int code) except -1
    @cython.locals(fits=bint)
    cdef event_of(self, cells)
    @cython.locals(j=int, start=int)
    cdef take_cells(self, list cells)
    @cython.locals(j=int, column=CellColumn, has_gaps=bint, event=dict)
    cdef event(self)
    cdef list cells(self)
    @cython.locals(j=int, i=int)
    cdef bint is_doubtful(self) except -1
    @cython.locals(start=int, end=int)
    cdef bint is_name(self, int j) except -1
    @cython.locals(text=str, cell=str, start=Py_ssize_t, end=Py_ssize_t, recent=tuple)
    cdef inline value(self, int j, CellColumn column)
