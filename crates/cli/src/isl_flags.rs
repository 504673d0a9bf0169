//! The spellings that pet and PPCG take for a flag. They parse with isl, for which a group's prefix is optional, and
//! `no-` may stand before or after it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::Command;

const PREFIXES: [&str; 3] = ["isl-", "pet-", "opencl-"];

/// isl's own flags. One that ends in `=` takes a value, and one that ends in `-` stands for all that start so.
const OF_ISL: &str = "context= gbr= closure= bound= on-error= bernstein-recurse= convex-hull= schedule-max-coefficient= \
    schedule-max-constant-term= schedule-algorithm= schedule-fuse= ast-iterator-type= ast-build-separation-bounds= \
    max-operations= gbr-only-first pip-symmetry print-stats tile-scale-tile-loops tile-shift-point-loops bernstein- \
    coalesce- schedule- ast-";

/// Whether `name` is negated, and the rest of it without a prefix.
fn bare(name: &str) -> (bool, &str) {
    let unprefixed =
        |name| PREFIXES.iter().find_map(|prefix| str::strip_prefix(name, prefix)).unwrap_or(name);
    unprefixed(name).strip_prefix("no-").map_or((false, unprefixed(name)), |rest| (true, unprefixed(rest)))
}

/// `arguments` in the spelling of `command`, and the flags among them that are only isl's or are among the `others`.
pub fn sorted(arguments: &[OsString], command: &Command, others: &str) -> (Vec<OsString>, Vec<String>) {
    let (mut kept, mut ignored) = (Vec::new(), Vec::new());
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let bytes = argument.as_bytes();
        let (flag, value) =
            bytes.split_at(bytes.iter().position(|byte| *byte == b'=').unwrap_or(bytes.len()));
        let flag = String::from_utf8_lossy(flag);
        let name = bare(flag.strip_prefix("--").unwrap_or_default());
        let mut known = command.get_arguments().filter_map(|known| known.get_long());
        let is_listed = |listed: &&str| {
            name.1 == listed.trim_end_matches('=') || listed.ends_with('-') && name.1.starts_with(listed)
        };
        if let Some(own) = known.find(|known| bare(known) == name) {
            kept.push(OsString::from_iter(["--".as_ref(), own.as_ref(), OsStr::from_bytes(value)]));
        } else if let Some(listed) =
            OF_ISL.split_whitespace().chain(others.split_whitespace()).find(is_listed)
        {
            if listed.ends_with('=') && value.is_empty() {
                rest.next();
            }
            ignored.push(flag.into_owned());
        } else if flag.starts_with("--isl-") || flag.starts_with("--no-isl-") {
            ignored.push(flag.into_owned());
        } else {
            kept.push(argument.clone());
        }
    }
    (kept, ignored)
}
