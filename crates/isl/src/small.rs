//! Arithmetic on rows of small integers, on which isl's simplex spends a tenth of scopc's time.
//!
//! isl is ready for a large number at each step, and for a common divisor it looks for the least element of the whole row
//! first. A program gets these by linking with `--wrap` for each, and has the same results without.

use std::ffi::c_uint;
use std::sync::LazyLock;

// A shared library keeps the functions all the same, and has to load without those flags.
#[cfg(target_os = "linux")]
std::arch::global_asm!(
    ".weak __real_isl_seq_gcd",
    ".weak __real_isl_seq_normalize",
    ".weak __real_isl_seq_combine",
    ".weak __real_isl_seq_inner_product"
);

unsafe extern "C" {
    fn __real_isl_seq_gcd(row: *mut u64, length: c_uint, result: *mut u64);
    fn __real_isl_seq_normalize(ctx: usize, row: *mut u64, length: c_uint);
    fn __real_isl_seq_combine(
        to: *mut u64,
        m: *const u64,
        a: *const u64,
        n: *const u64,
        b: *const u64,
        length: c_uint,
    );
    fn __real_isl_seq_inner_product(a: *const u64, b: *const u64, length: c_uint, result: *mut u64);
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

/// The word for `wide`, if isl would keep that small.
fn narrowed(wide: i64) -> Option<u64> {
    (wide.unsigned_abs() <= i32::MAX as u64).then(|| word(wide as i32))
}

/// The value in `word`, if that is small.
fn upper(word: u64) -> i64 {
    word as i64 >> 32
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_isl_seq_combine(
    to: *mut u64,
    m: *const u64,
    a: *const u64,
    n: *const u64,
    b: *const u64,
    length: c_uint,
) {
    // SAFETY: isl passes three rows of `length` live integers, and two factors. `to` may be one of the other rows.
    unsafe {
        let mut done = 0;
        if *IS_TAGGED && *m & *n & 1 == 1 {
            let (m, n) = (upper(*m), upper(*n));
            while done < length as usize
                && *to.add(done) & *a.add(done) & *b.add(done) & 1 == 1
                && let Some(sum) = narrowed(m * upper(*a.add(done)) + n * upper(*b.add(done)))
            {
                *to.add(done) = sum;
                done += 1;
            }
        }
        if done < length as usize {
            __real_isl_seq_combine(to.add(done), m, a.add(done), n, b.add(done), length - done as c_uint);
        }
    }
}

/// There is none if a number in them, or the result, is large.
fn inner_product(a: &[u64], b: &[u64]) -> Option<u64> {
    let each = a.iter().zip(b).map(|(a, b)| (a & b, i128::from(upper(*a) * upper(*b))));
    let (tags, sum) =
        each.fold((1, 0), |(tags, sum), (tag, term)| (tags & tag, i128::wrapping_add(sum, term)));
    narrowed(i64::try_from(sum).ok().filter(|_| tags == 1)?)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_isl_seq_inner_product(
    a: *const u64,
    b: *const u64,
    length: c_uint,
    result: *mut u64,
) {
    // SAFETY: isl passes two rows of `length` live integers, and one for the result.
    unsafe {
        let row = |start| std::slice::from_raw_parts(start, length as usize);
        if *IS_TAGGED
            && length > 0
            && value(*result).is_some()
            && let Some(sum) = inner_product(row(a), row(b))
        {
            return *result = sum;
        }
        __real_isl_seq_inner_product(a, b, length, result);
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

    #[test]
    fn the_inner_product_of_two_rows() {
        let of = |a: &[i32], b: &[i32]| {
            let [a, b] = [a, b].map(|row| Vec::from_iter(row.iter().copied().map(word)));
            inner_product(&a, &b).and_then(value)
        };
        assert_eq!(of(&[2, -3, 0], &[5, 4, 7]), Some(-2));
        assert_eq!(of(&[i32::MAX, i32::MAX, 1], &[i32::MAX, -i32::MAX, 9]), Some(9));
        assert_eq!((of(&[i32::MAX, 1], &[1, 1]), of(&[-i32::MAX, 1], &[1, -1])), (None, None));
        assert_eq!(inner_product(&[0x1000], &[word(0)]), None);
    }
}
