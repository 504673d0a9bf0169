//! How a design meets a card: the banks of its ports, and the host's function that runs it through XRT.

use scopc_frontend::{Diagnostic, Scalar};
use scopc_scop::Result;

use crate::Context;
use crate::build::Built;
use crate::search::Design;

/// The bytes of one channel of HBM.
const CHANNEL_BYTES: i64 = 256 << 20;

/// The share of a die that a design may take and still be held to it.
const ONE_DIE_SHARE: f64 = 0.6;

#[derive(Clone, Debug)]
struct Port {
    name: String,
    bytes: i64,
    goes_up: bool,
    comes_down: bool,
    /// The earlier port whose memory it reads.
    same_as: Option<usize>,
    /// The first and the last of its banks.
    banks: (usize, usize),
}

/// The arguments of a top function.
#[derive(Clone, Debug)]
pub struct Interface {
    top: String,
    bank: &'static str,
    fits_one_die: bool,
    ports: Vec<Port>,
    values: Vec<Scalar>,
}

impl Interface {
    pub fn new(context: &Context, built: &Built, design: &Design, top: &str) -> Result<Interface> {
        let card = context.options.device.card();
        let mut ports = Vec::<Port>::new();
        let mut loads = vec![0; card.banks];
        for (id, memory) in &built.memories {
            let (array, is_flag) = (&context.arrays[*id], Some(*id) == context.arrays.flag);
            for (at, name) in memory.names.iter().enumerate() {
                let bytes = memory.volume() / array.ports * array.element.size();
                let same_as = array.home.and_then(|home| {
                    ports.iter().position(|port| port.name == built.memories[&home].names[at])
                });
                let count = if card.bank == "HBM" {
                    (bytes as u64).div_ceil(CHANNEL_BYTES as u64) as usize
                } else {
                    1
                }
                .clamp(1, card.banks);
                let first = (0..=card.banks - count)
                    .min_by_key(|first| loads[*first..first + count].iter().sum::<usize>())
                    .unwrap_or(0);
                let banks = same_as.map_or((first, first + count - 1), |at| ports[at].banks);
                loads[banks.0..=banks.1].iter_mut().for_each(|load| *load += 1);
                let [goes_up, comes_down] =
                    [&array.up, &array.down].map(|elements| elements.is_some() || is_flag);
                ports.push(Port { name: name.clone(), bytes, goes_up, comes_down, same_as, banks });
            }
        }
        if ports.len() > card.most_ports && context.has_channels() {
            let message = format!(
                "the design needs {} ports, and no more than {} link on this card",
                ports.len(),
                card.most_ports
            );
            return Err(Diagnostic::new(context.scop.region.place.pragma, message)
                .with_hint("split the region, or join some arrays")
                .into());
        }
        let mut shares = design.total.resources.all().into_iter().zip(card.resources);
        Ok(Interface {
            top: top.into(),
            bank: card.bank,
            fits_one_die: card.dies > 1
                && shares.all(|(used, all)| used * f64::from(card.dies) <= ONE_DIE_SHARE * all),
            values: built
                .values
                .iter()
                .filter_map(|id| built.region.variable(*id).element.scalar())
                .collect(),
            ports,
        })
    }

    /// The configuration for `v++ --link`.
    pub fn connectivity(&self) -> String {
        let top = &self.top;
        let mut text = format!("[connectivity]\nnk={top}:1:{top}_1\n");
        for Port { name, banks: (first, last), .. } in &self.ports {
            let bank = match self.bank {
                "HP" => format!("HP{first}"),
                kind if first == last => format!("{kind}[{first}]"),
                kind => format!("{kind}[{first}:{last}]"),
            };
            text += &format!("sp={top}_1.{name}:{bank}\n");
        }
        // A larger one is left to the placer, which may cross dies.
        text.extend(self.fits_one_die.then(|| format!("slr={top}_1:SLR0\n")));
        text
    }

    fn types(&self) -> Vec<&'static str> {
        self.ports.iter().map(|_| "void *").chain(self.values.iter().map(|ty| ty.name())).collect()
    }

    /// The top function in C, which runs the design on a card.
    pub fn host(&self) -> String {
        let parameters =
            Vec::from_iter(self.types().iter().enumerate().map(|(at, ty)| format!("{ty} argument{at}")));
        let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let mut text =
            format!("\nvoid {0}({list}) {{\n  scopc_call call = scopc_begin(\"{0}\");\n", self.top);
        for (at, port) in self.ports.iter().enumerate() {
            text += &match port.same_as {
                Some(other) => format!("  scopc_pass_again(&call, {at}, {other}, argument{at});\n"),
                None => format!(
                    "  scopc_pass(&call, {at}, argument{at}, {}, {}, {});\n",
                    port.bytes,
                    u8::from(port.goes_up),
                    u8::from(port.comes_down)
                ),
            };
        }
        for at in self.ports.len()..parameters.len() {
            text += &format!("  SCOPC_CHECK(xrtRunSetArg(call.run, {at}, argument{at}));\n");
        }
        text + "  scopc_finish(&call);\n}\n"
    }

    /// What the stand-in for XRT knows in place of an xclbin: a function that calls the simulated design, and its entry.
    pub fn stand_in(&self) -> [String; 2] {
        let top = &self.top;
        let kind = |ty: &Scalar| match ty.size() {
            _ if !ty.is_integer() => ('d', "real"),
            8 => ('l', "integer"),
            _ => ('i', "integer"),
        };
        let kinds =
            Vec::from_iter(self.ports.iter().map(|_| ('m', "memory")).chain(self.values.iter().map(kind)));
        let words =
            Vec::from_iter(kinds.iter().enumerate().map(|(at, (_, member))| format!("words[{at}].{member}")))
                .join(", ");
        let banks: String = self.ports.iter().map(|port| format!("{}, ", port.banks.0)).collect();
        [
            format!(
                "\nvoid {top}_simulated({});\nstatic void call_{top}(const scopc_word *words) {{ (void)words, {top}_simulated({words}); }}\n",
                self.types().join(", ")
            ),
            format!(
                "    {{\"{top}\", \"{}\", {{{banks}0}}, call_{top}}},\n",
                String::from_iter(kinds.iter().map(|kind| kind.0))
            ),
        ]
    }
}
