//! The macros that turn an isl-rs type and a table of its methods into one of ours.
//!
//! A table does not say which arguments isl consumes. [`Pass`] converts each to whichever of `T` and
//! `&T` the isl-rs method takes, so the compiler checks every line against the bindings.

use std::ffi::{CStr, c_char};

use crate::{Error, Result};

/// Converts one of our arguments to the one that isl-rs takes.
pub(crate) trait Pass<Raw> {
    fn pass(self) -> Raw;
}

/// Converts what isl-rs returns to our result.
pub(crate) trait Take<Raw>: Sized {
    fn take(raw: Raw) -> Result<Self>;
}

macro_rules! unchanged {
    ($($ty:ty),*) => {$(
        impl Pass<$ty> for $ty {
            fn pass(self) -> $ty {
                self
            }
        }
        impl Take<$ty> for $ty {
            fn take(raw: $ty) -> Result<$ty> {
                Ok(raw)
            }
        }
    )*};
}
unchanged!(bool, crate::Dim, crate::LoopType, crate::NodeKind);

impl Pass<i32> for bool {
    fn pass(self) -> i32 {
        self.into()
    }
}

// A position that does not fit becomes one that isl rejects.
impl Pass<i32> for usize {
    fn pass(self) -> i32 {
        self.try_into().unwrap_or(i32::MAX)
    }
}

impl Pass<u32> for usize {
    fn pass(self) -> u32 {
        self.try_into().unwrap_or(u32::MAX)
    }
}

impl Take<i32> for usize {
    fn take(raw: i32) -> Result<usize> {
        raw.try_into().map_err(|_| crate::context::failure("no size".into()))
    }
}

impl Take<&str> for String {
    fn take(raw: &str) -> Result<String> {
        Ok(raw.to_owned())
    }
}

/// Copies and frees a string that isl allocated.
///
/// # Safety
///
/// `text` is null or a string from `malloc` that nothing else owns.
pub(crate) unsafe fn take_string(text: *mut c_char) -> String {
    if text.is_null() {
        return format!("<{}>", crate::context::failure("no text".into()));
    }
    // SAFETY: by the contract above.
    unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        libc::free(text.cast());
        copy
    }
}

/// Refuses text that isl-rs would panic on.
pub(crate) fn c_text(text: &str) -> Result<&str> {
    if text.contains('\0') { Err(Error::Failed("text holds a NUL byte".into())) } else { Ok(text) }
}

/// Declares our type for the isl-rs type of the same name, whose C functions start with `$c`.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $c:literal) => {
        $(#[$doc])*
        pub struct $name(pub(crate) isl_rs::$name, std::marker::PhantomData<*const ()>);

        impl $name {
            /// A new reference. isl copies on write, so this is cheap.
            pub(crate) fn raw(&self) -> isl_rs::$name {
                unsafe extern "C" {
                    #[link_name = concat!($c, "_copy")]
                    fn copy(object: usize) -> usize;
                }
                // SAFETY: the object is live.
                let copy = || unsafe { copy(self.0.ptr) };
                // Some copies allocate, and isl-rs crashes on the null that a spent budget gives.
                let ptr = match copy() {
                    0 => $crate::context::without_budget(copy),
                    ptr => ptr,
                };
                isl_rs::$name { ptr, should_free_on_drop: true }
            }
        }

        impl Clone for $name {
            fn clone(&self) -> Self {
                Self(self.raw(), std::marker::PhantomData)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                unsafe extern "C" {
                    #[link_name = concat!($c, "_to_str")]
                    fn to_str(object: usize) -> *mut std::ffi::c_char;
                }
                // SAFETY: the object is live, and the string is ours to free.
                f.write_str(&unsafe { $crate::wrap::take_string(to_str(self.0.ptr)) })
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl $crate::wrap::Pass<isl_rs::$name> for &$name {
            fn pass(self) -> isl_rs::$name {
                self.raw()
            }
        }

        impl<'a> $crate::wrap::Pass<&'a isl_rs::$name> for &'a $name {
            fn pass(self) -> &'a isl_rs::$name {
                &self.0
            }
        }

        impl $crate::wrap::Take<isl_rs::$name> for $name {
            fn take(raw: isl_rs::$name) -> $crate::Result<Self> {
                if raw.ptr == 0 {
                    return Err($crate::context::failure(concat!("no ", $c).into()));
                }
                Ok(Self(raw, std::marker::PhantomData))
            }
        }
    };
}

/// Declares methods. `fn ours = theirs(...)` renames one.
macro_rules! methods {
    ($name:ident { $(fn $method:ident $(= $raw:ident)? ($($arg:ident: $ty:ty),*) -> $out:ty;)* }) => {
        impl $name {$(
            pub fn $method(&self, $($arg: $ty),*) -> $crate::Result<$out> {
                let this = self.raw();
                $crate::wrap::Take::take($crate::wrap::call!(this, $($raw)? $method, $($arg),*)?)
            }
        )*}
    };
}

macro_rules! call {
    ($this:ident, $raw:ident $($_ours:ident)?, $($arg:ident),*) => {
        $this.$raw($($crate::wrap::Pass::pass($arg)),*)
    };
}

/// Declares functions that make an object from others.
macro_rules! constructors {
    ($name:ident { $(fn $function:ident($($arg:ident: $ty:ty),*);)* }) => {
        impl $name {$(
            pub fn $function($($arg: $ty),*) -> $crate::Result<Self> {
                $crate::wrap::Take::take(isl_rs::$name::$function($($crate::wrap::Pass::pass($arg)),*)?)
            }
        )*}
    };
}

/// Declares methods that return the items of an isl list.
macro_rules! lists {
    ($name:ident { $(fn $method:ident = $raw:ident() -> $item:ty;)* }) => {
        impl $name {$(
            pub fn $method(&self) -> $crate::Result<Vec<$item>> {
                let list = self.0.$raw()?;
                (0..list.size()?).map(|at| $crate::wrap::Take::take(list.get_at(at)?)).collect()
            }
        )*}
    };
}

/// Implements `FromStr` with isl's notation, for stored objects and tests. Relations that hold a
/// user's names are built through the API: `min`, `mod` and `and` are words of that notation.
macro_rules! parsed {
    ($($name:ident),*) => {$(
        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let text = $crate::wrap::c_text(text)?;
                let raw = $crate::context::with(|ctx| isl_rs::$name::read_from_str(ctx, text))?;
                $crate::wrap::Take::take(raw)
            }
        }
    )*};
}

pub(crate) use call;
pub(crate) use constructors;
pub(crate) use lists;
pub(crate) use methods;
pub(crate) use object;
pub(crate) use parsed;
