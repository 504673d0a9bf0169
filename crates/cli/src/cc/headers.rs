//! Builds the new code of regions in headers, by putting the user's headers into the text that includes them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use scopc_frontend::{Part, includes};

use super::copy::{line_directive, relocated};

/// The name between the quotes or brackets of `directive`.
fn included_name(directive: &[u8]) -> Option<&Path> {
    let rest = &directive[directive.iter().position(|byte| b"\"<".contains(byte))? + 1..];
    Some(Path::new(OsStr::from_bytes(&rest[..rest.iter().position(|byte| b"\">".contains(byte))?])))
}

/// The text of `source`, and that of each header that it may reach beside its includer or in a folder of the `flags`.
/// This runs no preprocessor, so that a file without regions costs little.
pub fn texts(source: &Path, flags: &[OsString]) -> Vec<Vec<u8>> {
    let folder = |(at, flag): (usize, &OsString)| {
        let rest =
            ["-I", "-iquote"].iter().find_map(|start| flag.as_bytes().strip_prefix(start.as_bytes()))?;
        Some(PathBuf::from(if rest.is_empty() { flags.get(at + 1)? } else { OsStr::from_bytes(rest) }))
    };
    let folders = Vec::from_iter(flags.iter().enumerate().filter_map(folder));
    let mut pending = vec![source.to_owned()];
    let mut seen = HashSet::new();
    let mut all = Vec::new();
    while let Some(path) = pending.pop() {
        let is_new = path.canonicalize().is_ok_and(|whole| whole.is_file() && seen.insert(whole));
        let Some(text) = is_new.then(|| std::fs::read(&path).ok()).flatten() else { continue };
        for name in includes(&text).into_iter().filter_map(|directive| included_name(&text[directive])) {
            pending.extend(folders.iter().chain([&path.with_file_name("")]).map(|folder| folder.join(name)));
        }
        all.push(text);
    }
    all
}

/// Part `at` with all that it includes of the others in its place. `texts` holds what stands for each.
pub fn joined(parts: &[Part], texts: &[Vec<u8>], at: usize) -> Option<Vec<u8>> {
    let part = &parts[at];
    let folder = std::path::absolute(&parts[at].path).ok()?.with_file_name("");
    let text = relocated(&texts[at], &part.path, &folder);
    let directives = Some(includes(&text)).filter(|all| all.len() == part.includes.len())?;
    // The compiler cannot tell that such a header has been read.
    let is_read_once = |name: &Path| {
        let says_once =
            |line: &str| line.replacen('#', "", 1).split_whitespace().take(2).eq(["pragma", "once"]);
        let is_named = |other: &&Part| other.path.file_name() == name.file_name();
        parts.iter().filter(is_named).any(|other| String::from_utf8_lossy(&other.text).lines().any(says_once))
    };
    let mut all = Vec::new();
    let mut done = 0;
    for (directive, included) in directives.into_iter().zip(&part.includes) {
        all.extend(&text[done..directive.start]);
        done = directive.end;
        match included {
            // The directive's own line end follows.
            Some((inner, line)) => all.extend(
                [joined(parts, texts, *inner)?, b"\n\n".into(), line_directive(*line, &part.path)].concat(),
            ),
            None if included_name(&text[directive.clone()]).is_some_and(is_read_once) => {}
            None => all.extend(&text[directive]),
        }
    }
    all.extend(&text[done..]);
    Some(all)
}
