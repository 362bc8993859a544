cimport cython
from libc.math cimport INFINITY, NAN, log, sqrt

from streamnb._core.calibrated.buckets cimport bucket_of
from streamnb._core.calibrated.numbers cimport Level, Numbers
from streamnb._core.calibrated.vectors cimport Vectors
from streamnb._core.classes cimport Classes
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.counts cimport Counts
from streamnb._core.columns.gaussian cimport MEAN, VARIANCE, WEIGHT, Gaussian
from streamnb._core.columns.histogram cimport Histogram
from streamnb._core.columns.vocabulary cimport Vocabulary
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.sample cimport Sample
from streamnb._core.weighing.fits cimport Fits

cdef Py_ssize_t VECTORS, TEXTS, VALUES, EMBEDDING_WIDTH
cdef double LEAST_SHARE, KNOWN_AT_ALL, FREEDOM, MOST_WORDS_IN_NAME

@cython.final
cdef class Misfit:
    cdef Py_ssize_t size, noted
    cdef double total, had
    cdef int[::1] owners
    cdef double[::1] sizes, steps, shares, counts, means, variances, products, sums, weights, common
    cdef bint is_recognised

    cdef int start(self, Py_ssize_t size) except -1
    cdef void set_size(self, Py_ssize_t c, double size) noexcept
    cdef inline void note(self, Py_ssize_t c, double count) noexcept
    cdef void end_token(self) noexcept
    @cython.locals(had=double, weight=double)
    cdef void add_word(self, Py_ssize_t part) noexcept
    cdef void add_category(self) noexcept
    cdef void take_product(self, Py_ssize_t c) noexcept
    cdef double lack(self, Py_ssize_t c) noexcept
    @cython.locals(total=double, shift=double, variance=double, origin=double, mean=double, gap=double, spread=double,
                   within=double, between=double, squared=double, varies=bint)
    cdef void add_number(self, double number) noexcept
    @cython.locals(least=double, c=Py_ssize_t)
    cdef double least(self, Py_ssize_t part) noexcept
    cdef tuple fit(self)

cdef class EngineFits(Fits):
    cdef Engine engine
    cdef Misfit misfit
    cdef double per_unit

    cdef tuple measure(self)
    @cython.locals(classes=Classes, sample=Sample, misfit=Misfit, column=Column, c=Py_ssize_t, is_known=bint)
    cpdef tuple measure_without(self, list slots)
    @cython.locals(body=Level, bucket=Py_ssize_t, had=double)
    cdef add_number(self, Numbers column, double number)
    @cython.locals(misfit=Misfit, weight=double)
    cdef add_curve(self, Gaussian curve, double number)
    @cython.locals(below=double, above=double)
    cdef add_histogram(self, Histogram column, double number)
    @cython.locals(misfit=Misfit, tokens=double, samples=double, vocabulary=Vocabulary, index=Py_ssize_t,
                   cell=Py_ssize_t)
    cdef add_tokens(self, Counts column, item)
    @cython.locals(distance=double)
    cdef add_vector(self, Vectors column, bytes item)
