cimport cython
from libc.math cimport log

from streamnb._core.calibrated.misfit cimport Misfit
from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport TIME, Clock
from streamnb._core.learner cimport Learner, weight_of
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.sample cimport POINT
from streamnb._core.weighing.blend cimport Blend
from streamnb._core.weighing.fits cimport is_due, with_fit
from streamnb._core.weighing.matrix cimport TermMatrix
from streamnb._core.weighing.memo cimport read_memo, write_memo
from streamnb._core.weighing.weights cimport Weights
from streamnb._tenants.cells cimport Cells
from streamnb._tenants.offer cimport Offer
from streamnb._tenants.own_fit cimport own_fit
from streamnb._tenants.records cimport record_of
from streamnb._tenants.terms cimport OwnTerms

cdef double RATE, OWN_RATE, RETENTION, LEAST_HABIT
cdef Py_ssize_t AGE_EVERY, SHORTEST_FITS

cdef class TenantLearner(Learner):
    cdef readonly Blend shared
    cdef readonly Engine lead
    cdef readonly Clock clock
    cdef readonly object path
    cdef public frozenset listed
    cdef public dict tenants, widths
    cdef public set written
    cdef readonly Offer offer
    cdef readonly OwnTerms own
    cdef readonly TermMatrix matrix
    cdef readonly Weights weights, borrowed
    cdef readonly bint is_weighed
    cdef public bint is_scored
    cdef list member_of_kind
    cdef Cells cells
    cdef Misfit misfit
    cdef bytes fits
    cdef object name, tenant, label, logged
    cdef double weight, moment, gain, stored_weight
    cdef Py_ssize_t index, longest_log
    cdef bint teaches, descends

    cpdef bint is_shared(self, label) except -1
    cdef name_in(self, x)
    cdef score(self, x)
    cdef bint found_evidence(self) except -1
    cdef Py_ssize_t own_index(self, tuple labels, label) except -2
    cdef read(self, x, y, w, t)
    cdef check(self, x, y, w, t)
    cdef check_for(self, x, y, w, t, TenantLearner whole)
    cdef learn_hosted(self, x, y, t, bytes memo, TenantLearner whole)
    cdef reserve(self, y)
    @cython.locals(end=Py_ssize_t, slot=Py_ssize_t)
    cdef reserve_weights(self, bytes memo)
    cdef reserve_fits(self, TenantLearner whole)
    cdef bint has_room_for_weights(self) noexcept
    cdef reserve_counts(self)
    cdef reserve_own(self)
    cdef apply(self, y)
    @cython.locals(seen=cython.longlong)
    cdef upkeep(self)
    cpdef warn(self)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    cdef reserve_unlearn(self)
    cdef subtract(self)
    cdef after_unlearn(self)
