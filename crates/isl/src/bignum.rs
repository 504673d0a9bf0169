//! Charges arithmetic on large numbers to the budget.
//!
//! isl counts allocations and pivots. A pivot on numbers of hundreds of bits takes thousands of times
//! as long as others, mostly in finding common divisors. A program that is linked with
//! `--wrap=isl_mp_int_gcd` pays for those here. In any other, the linker drops this function.

use std::ffi::c_int;

use crate::context;

/// Numbers up to this size are free, so that the count does not depend on isl's kind of integers.
const SMALL_BITS: c_int = 32;

/// The bits whose share of a common divisor takes about as long as a usual operation.
const BITS_PER_OPERATION: c_int = 2;

// A shared library keeps the function all the same, and has to load without that flag.
#[cfg(target_os = "linux")]
std::arch::global_asm!(".weak __real_isl_mp_int_gcd");

unsafe extern "C" {
    fn __real_isl_mp_int_gcd(a: usize, b: usize, result: usize) -> c_int;
    fn isl_mp_int_count_bits(number: usize) -> c_int;
    fn isl_ctx_next_operation(ctx: usize) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_isl_mp_int_gcd(a: usize, b: usize, result: usize) -> c_int {
    // SAFETY: isl passes live numbers, on the thread of their context.
    unsafe {
        let bits = isl_mp_int_count_bits(a).max(isl_mp_int_count_bits(b));
        if bits > SMALL_BITS {
            context::with(|ctx| (0..bits / BITS_PER_OPERATION).all(|_| isl_ctx_next_operation(ctx.ptr) == 0));
        }
        __real_isl_mp_int_gcd(a, b, result)
    }
}
