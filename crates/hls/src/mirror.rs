//! Copies of the user's headers and flags, so that a design's folder builds wherever it is moved.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use scopc_codegen::{File, Project};

const FLAGS: &str = "scopc_flags.h";

pub struct Mirror {
    pub files: Vec<File>,
    /// Those that the source needs, in the design's folder.
    pub flags: Vec<OsString>,
}

/// `path` from the root, without `..`.
fn plain(path: &Path) -> io::Result<PathBuf> {
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
    }
    Ok(plain)
}

impl Mirror {
    /// The headers keep their places towards each other, below `source/`.
    pub fn new(project: &Project) -> io::Result<Mirror> {
        let home = plain(project.source)?.with_file_name("");
        let headers = project
            .headers
            .iter()
            .map(|header| plain(header))
            .collect::<io::Result<std::collections::BTreeSet<_>>>()?;
        let path_after = |flag: &OsString, start: &str| {
            flag.as_bytes().strip_prefix(start.as_bytes()).map(|rest| plain(OsStr::from_bytes(rest).as_ref()))
        };
        let mut folders = vec![home.clone()];
        for folder in project.flags.iter().filter_map(|flag| path_after(flag, "-I")) {
            folders.extend(
                Some(folder?).filter(|folder| headers.iter().any(|header| header.starts_with(folder))),
            );
        }
        let root = home
            .ancestors()
            .find(|root| headers.iter().chain(&folders).all(|path| path.starts_with(root)))
            .unwrap_or(&home);
        let copy = |path: &Path| Path::new("source").join(path.strip_prefix(root).unwrap_or(path));

        let mut flags = Vec::from_iter(
            folders.iter().map(|folder| OsString::from_iter(["-I".as_ref(), copy(folder).as_os_str()])),
        );
        flags.extend(["-include", FLAGS].map(OsString::from));
        let mut macros = b"/* The macros of the command line. */\n".to_vec();
        for flag in project.flags {
            let line = flag.as_bytes().split(|byte| *byte == b'\n').next().unwrap_or_default();
            match line {
                [b'-', b'D', rest @ ..] => {
                    let mut parts = rest.splitn(2, |byte| *byte == b'=');
                    macros.extend(
                        [
                            b"#define ",
                            parts.next().unwrap_or_default(),
                            b" ",
                            parts.next().unwrap_or(b"1"),
                            b"\n",
                        ]
                        .concat(),
                    );
                }
                [b'-', b'U', name @ ..] => macros.extend([b"#undef ", name, b"\n"].concat()),
                [b'-', b'I', ..] => {}
                _ => {
                    match path_after(flag, "-include").transpose()?.filter(|header| headers.contains(header))
                    {
                        Some(header) => flags.extend(["-include".into(), copy(&header).into()]),
                        None => flags.push(OsStr::from_bytes(line).into()),
                    }
                }
            }
        }
        let name = |path: &Path| copy(path).to_string_lossy().into_owned();
        let mut files = headers
            .iter()
            .map(|header| Ok((name(header), std::fs::read(header)?)))
            .collect::<io::Result<Vec<File>>>()?;
        files.push((name(&home.join(FLAGS)), macros));
        Ok(Mirror { files, flags })
    }
}
