//! The processors that C output can be tuned for. The output is right on any.

use std::path::Path;

use crate::Machine;

/// A processor to tune for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cpu {
    /// The one that scopc runs on.
    #[default]
    Native,
    Avx512,
    Avx2,
    Sse2,
    Neon,
}

/// The bytes of the first core's data cache at `level`, as Linux gives them.
fn cache(level: &str) -> Option<i64> {
    let folders = Path::new("/sys/devices/system/cpu/cpu0/cache").read_dir().ok()?;
    folders.flatten().find_map(|folder| {
        let read = |name| Some(std::fs::read_to_string(folder.path().join(name)).ok()?.trim().to_owned());
        let size = read("size")?.strip_suffix('K')?.parse::<i64>().ok()?;
        (read("level")? == level && read("type")? != "Instruction" && size > 0).then_some(size << 10)
    })
}

impl Cpu {
    pub const ALL: &[Cpu] = &[Cpu::Native, Cpu::Avx512, Cpu::Avx2, Cpu::Sse2, Cpu::Neon];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["native", "avx512", "avx2", "sse2", "neon"][self as usize]
    }

    fn of_this_machine() -> Cpu {
        #[cfg(target_arch = "x86_64")]
        return match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx2")) {
            (true, _) => Cpu::Avx512,
            (_, true) => Cpu::Avx2,
            _ => Cpu::Sse2,
        };
        #[cfg(not(target_arch = "x86_64"))]
        Cpu::Neon
    }

    #[doc(hidden)]
    pub fn machine(self) -> Machine {
        let (vector_bytes, registers, kilobytes) = match self {
            Cpu::Native => {
                let usual = Cpu::of_this_machine().machine();
                return Machine {
                    first_cache: cache("1").unwrap_or(usual.first_cache),
                    second_cache: cache("2").unwrap_or(usual.second_cache),
                    ..usual
                };
            }
            Cpu::Avx512 => (64, 32, 1024),
            Cpu::Avx2 => (32, 16, 512),
            Cpu::Sse2 => (16, 16, 256),
            Cpu::Neon => (16, 32, 1024),
        };
        Machine {
            vector_bytes,
            registers,
            first_cache: 32 << 10,
            second_cache: kilobytes << 10,
            adds_pairs: self != Cpu::Neon,
            cores: None,
        }
    }
}
