cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    /* Where the loader can choose between versions of a function, these loops also get one for AVX2. */
    #if defined(__PYX_HAVE__streamnb___core__wide) && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define STREAMNB_WIDE __attribute__((target_clones("avx2", "default")))
    static STREAMNB_WIDE void streamnb_add_logs(double *, double *, Py_ssize_t);
    static STREAMNB_WIDE void streamnb_mix_in(double *, double, double *, double, Py_ssize_t);
    static STREAMNB_WIDE void streamnb_add_distances(double *, double *, double, double, double, Py_ssize_t);
    static STREAMNB_WIDE double streamnb_dot(double *, double *, Py_ssize_t);
    #endif
    """

cdef inline double *onward(double[::1] values, Py_ssize_t start) noexcept:
    return &values[0] + start

cdef inline double *row_in(double[:, ::1] values, Py_ssize_t row) noexcept:
    return &values[row, 0]

cdef inline double *row_from(double[:, ::1] values, Py_ssize_t row, Py_ssize_t start) noexcept:
    return &values[row, 0] + start

# Of a positive number, to within two units of the last digit. It has no branch and no table, unlike the C library's.
cdef inline double log_of(double number) noexcept:
    cdef uint64_t bits = 0, exponent
    cdef double power = 0, rest = 0, s, z, zz
    # The number is 2^power · rest, with the rest from √½ to √2. A sum with 2^52 turns bits into a float.
    memcpy(&bits, &number, 8)
    exponent = (bits + 0x00095F619980C433ULL) >> 52
    bits -= (exponent - 1023) << 52
    exponent |= 0x4330000000000000ULL
    memcpy(&rest, &bits, 8)
    memcpy(&power, &exponent, 8)
    power -= 4503599627371519.0
    # log(rest) = 2·(s + s³/3 + s⁵/5 + …)
    s = (rest - 1) / (rest + 1)
    z = s * s
    zz = z * z
    return power * 0.6931471805599453 + s * (
        2 + zz * (2.0 / 5 + zz * (2.0 / 9 + zz * (2.0 / 13 + zz * (2.0 / 17))))
        + z * (2.0 / 3 + zz * (2.0 / 7 + zz * (2.0 / 11 + zz * (2.0 / 15 + zz * (2.0 / 19)))))
    )

cdef void add_logs "streamnb_add_logs"(double *sums, double *factors, Py_ssize_t size) noexcept
cdef void mix_in "streamnb_mix_in"(double *values, double keep, double *others, double share, Py_ssize_t size) noexcept
cdef void add_distances "streamnb_add_distances"(double *sums, double *values, double value, double scale, double cap,
                                                 Py_ssize_t size) noexcept
@cython.locals(a=double, b=double, c=double, d=double, e=double, f=double, g=double, h=double, total=double,
               block=Py_ssize_t, i=Py_ssize_t)
cdef double dot "streamnb_dot"(double *left, double *right, Py_ssize_t size) noexcept
