//! Tile sizes and opting out, by flag and by pragma.

use libtest_mimic::Trial;

use super::{PRODUCT, product, sh};
use crate::support::{Folder, trials};

pub fn trials() -> Vec<Trial> {
    trials![tile_sizes_by_flag_and_by_pragma, a_region_is_opted_out, a_wrong_pragma_is_an_error]
}

fn with_pragma(words: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.c", PRODUCT.replace("#pragma scop\n", &format!("#pragma scopc {words}\n#pragma scop\n")));
    folder
}

fn tile_sizes_by_flag_and_by_pragma() {
    for (folder, flag) in
        [(product(), "--tile-sizes 16,48,20"), (with_pragma("tile(16, 48, 20)"), "--tile-sizes 5,5,5")]
    {
        let notes = sh(&folder, &format!("scopc verify --strict p.c {flag}; scopc explain p.c {flag}"))
            .exits(0)
            .stdout;
        for (name, size) in [("i", 16), ("j", 48), ("k", 20)] {
            let note = notes.lines().find(|line| line.contains(&format!("loop `{name}`"))).unwrap();
            assert!(note.contains(&format!("tiled by {size}")), "{notes}");
        }
    }
}

fn a_region_is_opted_out() {
    for (folder, flag) in [(product(), "--skip product"), (product(), "--skip 7"), (with_pragma("off"), "")] {
        sh(&folder, &format!("scopc compile --strict p.c {flag} | cmp - p.c")).exits(0);
        sh(&folder, &format!("scopc explain p.c {flag}")).exits(0).says("opted out");
    }
    sh(&product(), "scopc compile p.c --skip prodcut").says("prodcut");
}

fn a_wrong_pragma_is_an_error() {
    for words in ["tile(x)", "tile(99999999)", "fast"] {
        sh(&with_pragma(words), "scopc compile p.c").exits(1).says("p.c:7:");
    }
}
