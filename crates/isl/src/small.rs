//! Greatest common divisors of rows of small integers, on which isl's simplex spends a twentieth of scopc's time.
//!
//! isl looks for the least element of the whole row first. These stop at the first two that are coprime. A program gets
//! them by linking with `--wrap` for each, and has the same results without.

use std::ffi::c_uint;
use std::sync::LazyLock;

// A shared library keeps the functions all the same, and has to load without those flags.
#[cfg(target_os = "linux")]
std::arch::global_asm!(".weak __real_isl_seq_gcd", ".weak __real_isl_seq_normalize");

unsafe extern "C" {
    fn __real_isl_seq_gcd(row: *mut u64, length: c_uint, result: *mut u64);
    fn __real_isl_seq_normalize(ctx: usize, row: *mut u64, length: c_uint);
}

/// Whether an integer is one word, which is odd if its upper half is the value, and otherwise a pointer.
static IS_TAGGED: LazyLock<bool> =
    LazyLock::new(|| usize::BITS == 64 && crate::version().contains("IMath-32"));

fn value(word: u64) -> Option<i32> {
    (word & 1 == 1).then_some((word >> 32) as i32)
}

fn word(value: i32) -> u64 {
    (value as u64) << 32 | 1
}

/// It is 0 for a row of zeros. There is none if a large number comes before it is known.
fn divisor(row: &[u64]) -> Option<i32> {
    let mut common = 0;
    for word in row {
        let mut rest = value(*word)?.checked_abs()?;
        while rest != 0 {
            (common, rest) = (rest, common % rest);
        }
        if common == 1 {
            break;
        }
    }
    Some(common)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_isl_seq_gcd(row: *mut u64, length: c_uint, result: *mut u64) {
    // SAFETY: isl passes `length` live integers, and one for the result. A small one owns no memory.
    unsafe {
        if *IS_TAGGED
            && length > 0
            && value(*result).is_some()
            && let Some(common) = divisor(std::slice::from_raw_parts(row, length as usize))
        {
            return *result = word(common);
        }
        __real_isl_seq_gcd(row, length, result);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_isl_seq_normalize(ctx: usize, row: *mut u64, length: c_uint) {
    // SAFETY: as above.
    unsafe {
        if *IS_TAGGED && length > 0 {
            let row = std::slice::from_raw_parts_mut(row, length as usize);
            if let Some(common) = divisor(row) {
                // A divisor above 1 has seen the whole row, so all of it is small.
                return row
                    .iter_mut()
                    .filter(|_| common > 1)
                    .for_each(|own| *own = word((*own >> 32) as i32 / common));
            }
        }
        __real_isl_seq_normalize(ctx, row, length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_divisor_of_a_row() {
        let of = |row: &[i32]| divisor(&Vec::from_iter(row.iter().copied().map(word)));
        assert_eq!(
            [of(&[0, 0]), of(&[0, -12, 18]), of(&[6, 10, 15]), of(&[-i32::MAX])],
            [0, 6, 1, i32::MAX].map(Some)
        );
        let pointer = 0x1000;
        assert_eq!((divisor(&[word(4), pointer]), divisor(&[word(-1), pointer])), (None, Some(1)));
    }
}
