cimport cython
from libc.math cimport log, sqrt

from streamnb._core.columns.rows cimport as_int
from streamnb._core.reading.prose cimport chained
from streamnb._core.ensemble.memory cimport Memory
from streamnb._core.wide cimport row_in

cdef Py_ssize_t TREES, MAX_NODES, TALLIES, JUDGED_ROWS, TURNS, LEAST_SHARE
cdef double TRIES, FLOOR

@cython.final
cdef class Trees:
    cdef Memory memory
    cdef long long grown, next_growth
    cdef unsigned long long dice
    cdef int[::1] sizes, leaves, order, lows, highs, rows, marks, present, by_class, passed
    cdef int[:, ::1] axes, lefts
    cdef double[:, ::1] cuts
    cdef int[:, :, ::1] slots
    cdef float[:, :, ::1] tallies
    cdef int[::1] whole, part
    cdef double[::1] sums
    cdef Py_ssize_t best_axis
    cdef double best_cut

    @cython.locals(axes="int[:, ::1]", lefts="int[:, ::1]", cuts="double[:, ::1]", slots="int[:, :, ::1]",
                   tallies="float[:, :, ::1]", whole="int[::1]", part="int[::1]", sums="double[::1]")
    cdef reserve(self, Py_ssize_t classes, Py_ssize_t nodes)
    cdef inline Py_ssize_t roll(self, Py_ssize_t sides) noexcept
    @cython.locals(node=Py_ssize_t, axis=Py_ssize_t, trees=Py_ssize_t, is_category=bint)
    cdef Py_ssize_t find_leaves(self) noexcept
    @cython.locals(lightest=Py_ssize_t)
    cdef void count(self, Py_ssize_t tree, Py_ssize_t node, Py_ssize_t slot, double weight) noexcept
    @cython.locals(total=double)
    cdef void score(self, double[::1] scores, Py_ssize_t classes) noexcept
    cdef void learn(self, Py_ssize_t slot, double weight) noexcept
    @cython.locals(left=double)
    cdef void subtract(self, Py_ssize_t slot, double weight) noexcept
    @cython.locals(node=Py_ssize_t, size=Py_ssize_t, low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t,
                   i=Py_ssize_t)
    cdef void grow(self, Py_ssize_t tree) noexcept
    @cython.locals(judged=Py_ssize_t, kinds=Py_ssize_t, axis=Py_ssize_t, cut=double, tries=Py_ssize_t,
                   slot=Py_ssize_t, purity=double, best=double, found=double, other=double, attempt=Py_ssize_t)
    cdef bint choose_split(self, Py_ssize_t low, Py_ssize_t high) noexcept
    cdef void sort_by_class(self, Py_ssize_t judged, Py_ssize_t kinds) noexcept
    cdef inline void count_passed(self, Py_ssize_t axis, double cut, Py_ssize_t judged, bint is_category) noexcept
    @cython.locals(count=double, inside=double, outside=double, left=double, right=double)
    cdef double purity_of(self, Py_ssize_t axis, double cut, Py_ssize_t judged, Py_ssize_t kinds) noexcept
    @cython.locals(is_category=bint, middle=Py_ssize_t, i=Py_ssize_t)
    cdef Py_ssize_t partition(self, Py_ssize_t low, Py_ssize_t high) noexcept
    @cython.locals(i=Py_ssize_t, row=Py_ssize_t)
    cdef void fill_leaf(self, Py_ssize_t tree, Py_ssize_t node) noexcept

cdef bint goes_left(double value, double cut, bint is_category) noexcept
