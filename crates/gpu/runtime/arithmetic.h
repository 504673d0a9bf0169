
/* What the bounds of loops need, on the host and on the device. */
SCOPC_INLINE long scopc_min(long x, long y) { return x < y ? x : y; }
SCOPC_INLINE long scopc_max(long x, long y) { return x > y ? x : y; }
SCOPC_INLINE long scopc_floor(long x, long y) { return x / y - (x % y < 0); }
