//! Makes the output, which is in a temporary folder, build as the user's file would where it stands.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// `path` as a string of C.
fn quoted(path: &Path) -> Vec<u8> {
    let escaped = path.as_os_str().as_bytes().iter().flat_map(|byte| match byte {
        b'"' | b'\\' | b'?' | ..b' ' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![*byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

/// `line` with the whole path of the header that it includes, if that is in `folder`.
fn including_from(folder: &Path, line: &[u8]) -> Option<Vec<u8>> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"include")?;
    let rest = rest.trim_ascii_start().strip_prefix(b"\"")?;
    let (name, after) = rest.split_at(rest.iter().position(|byte| *byte == b'"')?);
    let header = folder.join(std::ffi::OsStr::from_bytes(name));
    let path = header.as_os_str().as_bytes();
    (header.is_file() && !path.iter().any(|byte| b"\"\r\n".contains(byte)))
        .then(|| [b"#include \"", path, after].concat())
}

/// `text`, the output for `source` in `folder`, with that file's name and headers.
///
/// `-iquote` would also show the folder to the `#include`s in other headers, which may have meant another file.
pub fn relocated(text: &[u8], source: &Path, folder: &Path) -> Vec<u8> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines = text
        .split_inclusive(|byte| *byte == b'\n')
        .flat_map(|line| including_from(folder, line).unwrap_or(line.into()));
    line_directive(1, source).into_iter().chain([b'\n']).chain(lines).collect()
}

/// It has no line end.
pub fn line_directive(line: usize, file: &Path) -> Vec<u8> {
    [format!("#line {line} ").into_bytes(), quoted(file)].concat()
}
