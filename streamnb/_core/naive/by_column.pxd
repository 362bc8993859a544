cimport cython

from streamnb._core.columns.column cimport Column
from streamnb._core.reading.reader cimport Reader
from streamnb._core.reading.sample cimport TOKEN, Sample

@cython.locals(sample=Sample, i=Py_ssize_t)
cdef tokens_of(Reader reader, name, field, list values, Py_ssize_t room)
@cython.locals(added=Py_ssize_t, i=Py_ssize_t, row_tokens=list)
cdef Py_ssize_t count_tokens(Column column, const int[::1] codes, list tokens, const int[::1] slots,
                             const double[::1] weights) except -1
@cython.locals(i=Py_ssize_t)
cdef learn_numbers(Column column, const double[:] numbers, const int[::1] slots, const double[::1] weights)
