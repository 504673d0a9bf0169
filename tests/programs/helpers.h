#ifndef GAIN
#define GAIN 3
#endif

static inline int amplified(int x) { return GAIN * x; }
