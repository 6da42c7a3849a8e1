"""How the scoring loops are compiled."""

from numba import njit

# For loops that allocate nothing: without reference counts, handing a tuple of arrays to a helper is free.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
# For those whose every value is finite, and which vectorise only if their sums and maxima may be reordered.
vector_kernel = njit(
    cache=True, nogil=True, error_model="numpy", _nrt=False, fastmath={"reassoc", "contract", "nnan", "nsz"}
)
