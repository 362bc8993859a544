cimport cython
from libc.math cimport NAN

from streamnb._core.columns.column cimport Column
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.fields cimport AUTOMATIC, CATEGORICAL
from streamnb._core.network.graph cimport Graph
from streamnb._core.network.reservoir cimport Reservoir
from streamnb._core.reading.sample cimport NUMBER, TOKEN

cdef int NOT_A_NODE_YET, NAIVE_ONLY, PARENT, UNRELATED

cdef class Network(Engine):
    cdef readonly Graph graph
    cdef readonly Reservoir reservoir
    cdef readonly object layout, search
    cdef bint may_empty
    cdef public bint keeps_rows
    cdef public long long seen, next_review

    @cython.locals(fits=bint, graph=Graph, i=Py_ssize_t, last=Py_ssize_t)
    cdef bint encode(self) except -1
    @cython.final
    cdef bint is_last(self, Py_ssize_t i) except -1
    @cython.final
    cdef bint is_part(self, Py_ssize_t i, Py_ssize_t last) except -1
    @cython.locals(i=Py_ssize_t, last=Py_ssize_t)
    cdef make_room(self)
    cdef reserve(self, y)
    cdef apply(self, y)
    cdef upkeep(self)
    cdef prepare(self)
    cdef int score_observation(self, Py_ssize_t i) except -1
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef reserve_unlearn(self)
    cdef subtract(self)
    cdef after_unlearn(self)
