//! PolyBench and the whole programs verify on the emulator, launch kernels, and pass nvcc without spills.

use std::path::PathBuf;

use libtest_mimic::Trial;

use super::{VERIFY, built, compiled, launches, verified, with_nvcc};
use crate::support::{
    Benchmark, Folder, benchmarks, c_files, command, is_full, path, reference, run, sample, scopc,
    transformed, trial, turns,
};

const MODES: [&str; 3] = ["off", "profitable", "all"];

pub fn trials() -> Vec<Trial> {
    let mut all = Vec::new();
    for (at, one) in sample(4, benchmarks()).enumerate() {
        let both = MODES.into_iter().flat_map(|mode| ["FLOAT", "DOUBLE"].map(|ty| (mode, ty)));
        for (mode, ty) in turns(both, at) {
            let flags = format!("{} --texture {mode} -DMINI_DATASET", one.flags_for(ty));
            let name = format!("cuda::{}::{mode}_{}", one.name, ty.to_lowercase());
            let (a, b) = [(); 2].map(|()| Benchmark { flags: flags.clone(), ..one.clone() }).into();
            all.push(trial(name.clone(), move || benchmark_verifies(&a)));
            all.extend(is_full().then(|| with_nvcc(format!("{name}::nvcc"), move || benchmark_builds(&b))));
        }
        // Large sizes have the most outputs for each thread, and so the most registers.
        for mode in turns(["off", "all"], at / 2).into_iter().filter(|_| is_full() || at % 2 == 0) {
            let flags = format!("{} --texture {mode} -DEXTRALARGE_DATASET", one.flags);
            let large = Benchmark { flags, ..one.clone() };
            all.push(with_nvcc(format!("cuda::{}::{mode}_large::nvcc", one.name), move || {
                benchmark_builds(&large)
            }));
        }
    }
    all.extend(transformed(4, |at, file| program(at, file, true)));
    all.extend(
        sample(4, c_files(&path("tests/programs")))
            .enumerate()
            .flat_map(|(at, file)| program(at, file, false)),
    );
    all
}

fn benchmark_verifies(one: &Benchmark) {
    let ran = run(command(&format!("{VERIFY} {}", one.flags), &one.file).args(&one.helper)).exits(0);
    let ran = ran.says("values are identical; the new code ran 1 time, the fallback 0 times");
    assert!(launches(&ran.stdout) > 0, "{}", ran.stderr);
}

fn benchmark_builds(one: &Benchmark) {
    let folder = Folder::new();
    let (printed, kernels) = compiled(&one.flags, &one.file, &folder);
    let helper = one
        .helper
        .as_ref()
        .map(|file| format!("{} {}", one.flags.split(' ').next().unwrap(), file.display()));
    let report = built(&printed, &helper.unwrap_or_default()).stderr;
    let clean = report.matches(" 0 bytes spill stores, 0 bytes spill loads").count();
    assert!(
        clean >= kernels.matches("__global__").count() && clean == report.matches("spill stores").count(),
        "{report}"
    );
}

fn program(at: usize, file: PathBuf, must_launch: bool) -> Vec<Trial> {
    let name = format!("cuda::programs/{}", file.file_stem().unwrap().display());
    let mut all = Vec::new();
    let forced = ("tiled", "--texture all --tile-size 5".to_owned());
    for (mode, flags) in
        turns(MODES.map(|mode| (mode, format!("--texture {mode}"))).into_iter().chain([forced]), at)
    {
        let (a, b) = [(); 2].map(|()| (flags.clone(), file.clone())).into();
        all.push(trial(format!("{name}::{mode}"), move || {
            let (flags, file) = a;
            if must_launch {
                verified(&flags, &file);
            } else {
                let ran = scopc(&format!("run --strict --target cuda --emulate {flags}"), &file).exits(0);
                assert_eq!(ran.stdout, reference("", &file));
            }
        }));
        if !is_full() && !at.is_multiple_of(3) {
            continue;
        }
        all.push(with_nvcc(format!("{name}::{mode}::nvcc"), move || {
            let folder = Folder::new();
            let messages = built(&compiled(&b.0, &b.1, &folder).0, "").stderr;
            assert!(!messages.contains(".cu("), "{messages}");
        }));
    }
    all
}
