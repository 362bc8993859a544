cimport cython

@cython.locals(i=Py_ssize_t, j=Py_ssize_t, template=dict, row=dict, column=list, rows=list)
cpdef list dicts_of(list names, list columns)
