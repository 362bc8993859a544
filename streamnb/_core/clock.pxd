cimport cython
from libc.math cimport exp2

cdef double HALF_LIVES_PER_EPOCH, DAY
cdef int UNSET, SAMPLES, TIME

@cython.final
cdef class Clock:
    cdef readonly double half_life, now, landmark, unit, floor, dust
    cdef public double slack
    cdef readonly int kind
    cdef bint needs_time

    @cython.locals(moment=double, is_plain=bint)
    cpdef double moment(self, t) except? -1
    cdef bint starts_epoch(self, double moment) noexcept
    cdef void tick(self, double moment, double gain) noexcept
    cdef double growth(self, double span) noexcept
    cpdef double advance(self, double moment, int kind) except? -1
    @cython.locals(remainder=double)
    cpdef double landmark_of(self, double moment) except? -1
    cpdef double gain(self, double moment) noexcept
    cpdef bint covers(self, double held, double amount) noexcept
    cpdef double subtract(self, double held, double amount) noexcept
