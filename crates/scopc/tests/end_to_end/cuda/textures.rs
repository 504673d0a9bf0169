//! Which arrays become textures and surfaces, and that the results stay the same.

use std::path::Path;

use libtest_mimic::Trial;

use super::{VERIFY, built, compiled, kernel, verified, with_nvcc};
use crate::support::{Folder, command, path, run, trial, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        the_default_places_nothing,
        the_cost_model_wants_neighbours_and_reads,
        a_read_that_sees_a_write_of_its_launch_stays_global,
        what_one_kernel_writes_the_next_reads_as_a_texture,
        the_kernels_of_a_loop_agree_on_one_image,
        surface_reads_stay_under_their_guards,
        arrays_beyond_the_limits_fall_back,
        users_choose_for_each_array,
    ];
    for ty in ["float", "double", "int", "unsigned char", "short", "long"] {
        let name = format!("textures::every_rank_of_{}", ty.replace(' ', "_"));
        all.push(trial(name.clone(), move || {
            drop(verified("--texture all", &every_rank(ty, &Folder::new())))
        }));
        all.push(with_nvcc(format!("{name}::nvcc"), move || {
            let folder = Folder::new();
            built(
                &compiled("--texture all", &every_rank(ty, &folder), &folder).0,
                "-shared -Xcompiler -fPIC",
            );
        }));
    }
    all
}

/// The rows of the table of `compile -v`, with single spaces and without the column of copies.
fn table(flags: &str, file: &Path) -> Vec<String> {
    let text = compiled(flags, file, &Folder::new()).0.stderr;
    let rows = text.lines().skip_while(|line| !line.starts_with("array ")).skip(1);
    let rows = rows.map(|row| Vec::from_iter(row.split_whitespace()));
    rows.map(|words| [&words[..3], &words[4..]].concat().join(" ")).collect()
}

#[track_caller]
fn assert_placed(flags: &str, file: &Path, expected: &[&str]) {
    let rows = table(flags, file);
    assert!(expected.iter().all(|start| rows.iter().any(|row| row.starts_with(start))), "{rows:#?}");
}

pub fn every_rank(ty: &str, folder: &Folder) -> std::path::PathBuf {
    let arrays = "T a[n], T b[n][n], T c[5][n][n], T d[2][n][n][5], T p[n][n], T q[n][n][5]".replace('T', ty);
    let region = "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) p[i][j] += a[j] * b[i][j - 1];
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < 5; k++)
          q[i][j][k] = c[k][j][i] - d[1][i][j][k] + q[i][j][k];";
    let file = kernel(folder, &format!("int n, {arrays}"), region);
    let code = compiled("--texture all", &file, folder).1;
    let kinds = [("Texture", 1, "a"), ("Texture", 2, "b"), ("Texture", 3, "c"), ("Texture", 1, "d")];
    for (kind, rank, name) in kinds.into_iter().chain([("Surface", 2, "p"), ("Surface", 3, "q")]) {
        assert!(code.contains(&format!("scopc::{kind}<{ty}, {rank}> {name}")), "{name} in\n{code}");
    }
    file
}

fn the_default_places_nothing() {
    let rows = table("", &path("polybench/heat-3d.c"));
    assert!(rows.len() == 4 && rows.iter().all(|row| row.ends_with("global textures are off")), "{rows:#?}");
}

const SQUARES: &str = "int n, float a[n][n], float b[n][n], float c[n][9 * n]";

fn the_cost_model_wants_neighbours_and_reads() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) a[i][j] = b[i][j] + b[i][j - 1] + c[i][9 * j];";
    let expected = [
        "a kernel0 global the kernel only writes it",
        "b kernel0 texture neighbouring elements are 1 threads apart",
        "c kernel0 global neighbouring threads touch no neighbouring elements",
    ];
    assert_placed("--texture profitable", &kernel(&folder, SQUARES, region), &expected);
}

fn a_read_that_sees_a_write_of_its_launch_stays_global() {
    let folder = Folder::new();
    for region in [
        "for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) a[i][j] += a[i - 1][j] * b[i][j];",
        // The read comes first in the text.
        "for (int j = 0; j < n; j++) for (int i = 1; i < n; i++) { c[i][j] = a[i - 1][j]; a[i][j] = b[i][j] + c[i][j]; }",
    ] {
        let file = kernel(&folder, SQUARES, region);
        assert_placed(
            "--texture all",
            &file,
            &["a kernel0 global a read may see a write of the same launch"],
        );
        verified("--texture all", &file);
    }
}

fn what_one_kernel_writes_the_next_reads_as_a_texture() {
    let file = path("polybench/jacobi-2d.c");
    let small = "--texture all -DMINI_DATASET";
    let count = |flags, memory| table(flags, &file).iter().filter(|row| row.contains(memory)).count();
    assert_eq!((count(small, " texture "), count(small, " surface ")), (2, 2));
    // Without surfaces, a copy on the device comes between the two kernels.
    let copied = "--texture all --no-surface -DMINI_DATASET";
    assert_eq!((count(copied, " texture "), count(copied, " surface ")), (2, 0));
    verified(small, &file);
    verified(copied, &file);
}

fn the_kernels_of_a_loop_agree_on_one_image() {
    let file = path("polybench/jacobi-2d.c");
    let flags = "--texture profitable -DMINI_DATASET";
    assert_placed(
        flags,
        &file,
        &["u kernel0 texture", "v kernel0 surface", "v kernel1 texture", "u kernel1 surface"],
    );
    let ran = run(command(&format!("{VERIFY} {flags}"), &file).env("SCOPC_EMULATOR_TRACE", "1")).exits(0);
    assert!(ran.stderr.matches("copy of an image").count() <= 4, "{}", ran.stderr);
}

fn surface_reads_stay_under_their_guards() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = j > 0 ? b[i][j - 1] : i + 1 < n && b[i + 1][j] > 4;";
    let file = kernel(&folder, SQUARES, region);
    assert_placed("--place b=surface", &file, &["b kernel0 surface"]);
    verified("--place b=surface", &file);
}

/// The emulator refuses to create what is beyond its limits, and the larger of the two runs is.
fn arrays_beyond_the_limits_fall_back() {
    let folder = Folder::new();
    let mut verify = command(&format!("{VERIFY} --texture all"), every_rank("double", &folder));
    run(verify.env("SCOPC_EMULATOR_LIMIT", "8"))
        .exits(0)
        .says("the new code ran 2 times, the fallback 0 times");
}

fn users_choose_for_each_array() {
    let file = path("examples/matmul.c");
    let flags = "--texture all --place a=global,c=texture --place z=surface";
    let expected =
        ["a kernel0 global --place asks", "b kernel0 texture", "c kernel0 global the kernel writes it"];
    assert_placed(flags, &file, &expected);
    let ran = compiled(flags, &file, &Folder::new()).0;
    ran.says("`c` cannot be a texture in kernel0").says("--place names `z`");
}
