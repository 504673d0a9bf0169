//! What a release has written still opens, and a program written against it still builds.

use std::panic::{RefUnwindSafe, UnwindSafe};

use libtest_mimic::Trial;
use scopc::{Compiled, Cpu, Options, Pass, Target, cuda, hls, pet, zones};

use crate::support::{command, path, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![its_scop_opens_whole, its_schedule_and_its_tuning_apply, its_items_are_there]
}

fn its_scop_opens_whole() {
    let file = path("tests/released/f27e823.scop");
    let stored = pet::from_yaml(&std::fs::read_to_string(&file).unwrap()).unwrap().remove(0);
    let fresh =
        pet::extract(&path("tests/released/input.c"), &Default::default(), &Default::default()).unwrap();
    assert_eq!(stored.difference(&fresh.scops[0]).unwrap(), None);
    scopc("dump deps", &file).exits(0).says("flow:");
}

fn its_schedule_and_its_tuning_apply() {
    let input = path("tests/released/input.c");
    for (flag, name) in [("--load-schedule", "schedule"), ("--tuning", "tuning")] {
        let mut verify =
            command(&format!("verify --strict {flag}"), path(&format!("tests/released/f27e823.{name}")));
        run(verify.arg(&input)).exits(0).says("values are identical; the new code ran 1 time");
    }
}

/// Rust's checker of semantic versions does not follow an item into another crate, so this names those that are there.
fn its_items_are_there() {
    fn is_plain_data<
        T: Clone + std::fmt::Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static,
    >(
        _: &T,
    ) {
    }

    let mut gpu = cuda::Options::default();
    gpu.textures = cuda::Textures::All;
    gpu.no_surface = true;
    gpu.places = vec![("a".into(), cuda::Memory::Texture)];
    gpu.sizes = "{ kernel[k] -> tile[16, 16] }".parse::<cuda::Sizes>().unwrap();
    let mut design = hls::Options::default();
    design.dialect = hls::Dialect::Merlin;
    design.device = hls::Device::ALL[0];
    design.megahertz = 200.try_into().unwrap();
    design.max_dsp = Some(100);
    design.max_memory = None;
    design.parameters = vec!["n=8".parse::<hls::Parameter>().unwrap()];
    design.pins = vec!["ports=1".parse::<hls::Pin>().unwrap()];
    is_plain_data(&Target::Hls(design));

    let mut options = Options::default();
    options.target = Target::Cuda(gpu);
    options.cpu = *Cpu::ALL.iter().find(|cpu| cpu.name() == "avx2").unwrap();
    options.disabled_passes = Pass::ALL.iter().copied().filter(|pass| pass.name() == "peel").collect();
    is_plain_data(&options);
    let input = path("tests/released/input.c");
    let compiled: Compiled = scopc::compile(&input, &options).unwrap();
    is_plain_data(&compiled);
    let cuda::Kernel { name, sizes, arrays, .. } =
        compiled.kernels.iter().find(|kernel| kernel.arrays.len() > 2).unwrap();
    assert!(
        str::from_utf8(&compiled.files[0].1).unwrap().contains(name) && sizes.contains("tile[16,16"),
        "{sizes}"
    );
    let cuda::Placed { memory, reason, .. } = arrays.iter().find(|array| array.name == "a").unwrap();
    assert_eq!((memory.name(), reason.is_empty()), ("texture", false));

    let error: scopc::Error = scopc::compile("absent.c".as_ref(), &options).unwrap_err();
    is_plain_data(&error);
    assert!(Box::<dyn std::error::Error>::from(error).to_string().contains("absent.c"));
    let pet::Extracted { scops, warnings, text, .. } =
        pet::extract(&input, &options, &Default::default()).unwrap();
    assert!(warnings.is_empty() && text[scops[0].bytes.clone()].starts_with(b"#pragma scop"));
    assert_eq!(zones::analyse(&input, &Options::default()).unwrap().regions.len(), 1);
}
