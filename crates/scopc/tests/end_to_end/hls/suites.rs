//! PolyBench and the whole programs verify on the simulator. A design that does not fit is an error under `--strict`.

use libtest_mimic::Trial;

use super::{Design, VERIFY, counts, verified};
use crate::support::{
    benchmarks, c_files, command, path, reference, run, sample, scopc, transformed, trial, turns,
};

/// Bounds for the programs whose arrays have no constant extents.
const SIZES: [(&str, &str); 2] =
    [("linearised_subscripts", "--param n=0..150,m=0..150"), ("vla_parameters", "--param n=0..150,m=0..150")];

/// The files of `tests/programs` in which some region cannot be a design.
const NOT_WHOLE: &str = "attributes byte_sums calls_keep_their_order complex_numbers crosswise everyday_operators flat_arrays \
    functions gathers helpers histograms initialisers loops_on_data maths_calls members memory_calls neighbours own_openmp \
    pointer_to_a_bound pointers_that_move scans spellings structs sweeps tables_of_rows types_and_literals \
    variable_length_temporaries windows";

pub fn trials() -> Vec<Trial> {
    let mut all = Vec::new();
    for (at, one) in sample(6, benchmarks()).enumerate() {
        // Only in the last do arrays not fit on the chip.
        let settings =
            [("MEDIUM", "FLOAT", ""), ("MINI", "DOUBLE", ""), ("SMALL", "DOUBLE", "--max-memory 60000")];
        for (size, ty, more) in turns(settings, at) {
            let words = format!("{VERIFY} {} -D{size}_DATASET {more}", one.flags_for(ty));
            let one = one.clone();
            all.push(trial(format!("hls::{}::{}", one.name, size.to_lowercase()), move || {
                run(command(&words, &one.file).args(&one.helper))
                    .exits(0)
                    .says("values are identical; the new code ran 1 time, the fallback 0 times");
                if size == "MEDIUM" {
                    let mut program = command(&words.replacen("verify", "run", 1), &one.file);
                    let [counted, estimated] =
                        counts(&run(program.args(&one.helper).env("SCOPC_COUNT", "1")));
                    assert!((estimated / counted - 1.0).abs() <= 0.1, "{counted} and {estimated}");
                }
            }));
        }
    }
    for (at, one) in sample(6, benchmarks()).enumerate() {
        for (device, size) in turns([("u200", "LARGE"), ("u55c", "LARGE"), ("u200", "MEDIUM")], at) {
            let (flags, file) =
                (format!("{} --device {device} -D{size}_DATASET", one.flags), one.file.clone());
            all.push(trial(format!("hls::{}::fits_{device}_{}", one.name, size.to_lowercase()), move || {
                let design = Design::new(&flags, &file);
                design.assert_fits();
                assert!(!design.ran.stderr.contains("from the ports"), "{}", design.ran.stderr);
            }));
        }
    }
    all.extend(transformed(6, |_, file| {
        let name = file.file_stem().unwrap().to_string_lossy().into_owned();
        let flags = SIZES.iter().find(|one| one.0 == name).map_or("", |one| one.1);
        vec![trial(format!("hls::programs/{name}"), move || {
            let text = std::fs::read_to_string(&file).unwrap();
            let empty = text.matches("#pragma scop\n#pragma endscop").count();
            assert_eq!(verified(flags, &file).stdout.matches("nothing was compared").count(), empty);
        })]
    }));
    for file in sample(6, c_files(&path("tests/programs"))) {
        all.push(trial(format!("hls::programs/{}", file.file_stem().unwrap().display()), move || {
            let is_whole = !NOT_WHOLE.split_whitespace().any(|name| file.file_stem().unwrap() == name);
            let strict = if is_whole { "--strict" } else { "" };
            let ran = scopc(&format!("run {strict} --target hls --param n=-5..64,m=-5..64"), &file).exits(0);
            assert!(is_whole || ran.stderr.contains("the region stays as written"), "{}", ran.stderr);
            assert_eq!(ran.stdout, reference("", &file));
        }));
    }
    all
}
