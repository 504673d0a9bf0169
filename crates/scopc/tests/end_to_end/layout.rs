//! The rules of `docs/architecture.md` on who may know whom, and what happens when a back end has a bug.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use libtest_mimic::Trial;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use scopc_codegen::{Backend, Generated, Settings, Surroundings};
use scopc_cpu::OpenMp;
use scopc_driver::Options;
use scopc_isl::Set;
use scopc_sched::{Action, Checked, Directive, Order, Plan, Run};
use scopc_scop::passes::Pass;
use scopc_scop::{Result, Scop};

use crate::support::{Folder, kernel, path, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        only_the_lists_of_targets_name_a_back_end,
        no_modules_import_each_other,
        a_bug_leaves_the_region_and_says_so
    ]
}

/// Each file of the crates in `folder`, with its lines up to its tests and without comments.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let all = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let code = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text
            .lines()
            .take_while(|line| *line != "#[cfg(test)]")
            .filter(|line| !line.trim_start().starts_with("//"));
        (file, Vec::from_iter(lines).join("\n"))
    };
    all.filter(|file| file.extension() == Some("rs".as_ref()) && file.iter().any(|part| part == "src"))
        .map(code)
        .collect()
}

fn only_the_lists_of_targets_name_a_back_end() {
    let crates = path("crates");
    for (file, code) in sources(&crates) {
        let file = file.strip_prefix(&crates).unwrap();
        let is_list = file.starts_with("cli/src/targets") || file.starts_with("scopc");
        for name in ["scopc_cpu::", "scopc_gpu::", "scopc_hls::"] {
            assert!(is_list || !code.contains(name), "{} names {name}", file.display());
        }
    }
}

/// The paths that a tree of a `use` declaration stands for.
fn spelled_out(tree: &str) -> Vec<String> {
    let Some((prefix, list)) = tree.split_once('{') else { return vec![tree.trim().into()] };
    list.split([',', '}'])
        .filter(|name| !name.trim().is_empty())
        .map(|name| format!("{prefix}{}", name.trim()))
        .collect()
}

fn no_modules_import_each_other() {
    for root in ["crates/driver/src", "crates/cli/src"].map(path) {
        let files = sources(&root);
        let modules = Vec::from_iter(files.iter().map(|(file, _)| {
            let name =
                file.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().replace('/', "::");
            format!("crate::{name}::").replace("::mod::", "::").replace("::lib::", "::")
        }));
        let mut graph = DiGraphMap::<&str, ()>::new();
        for (module, (_, code)) in modules.iter().zip(&files) {
            let parent = module.trim_end_matches("::").rsplit_once("::").map_or("", |split| split.0);
            graph.add_edge(
                modules.iter().find(|other| **other == format!("{parent}::")).unwrap_or(module),
                module,
                (),
            );
            let trees = code.split("use ").skip(1).filter_map(|rest| rest.split(';').next());
            for used in trees
                .filter(|tree| tree.starts_with("crate::") || tree.starts_with("super::"))
                .flat_map(spelled_out)
            {
                let used = used.replacen("super", parent, 1) + "::";
                let owner =
                    modules.iter().filter(|other| used.starts_with(*other)).max_by_key(|other| other.len());
                graph.add_edge(module, owner.unwrap(), ());
            }
        }
        assert!(graph.edge_count() > 2 * modules.len(), "the imports were not found");
        assert_eq!(tarjan_scc(&graph).into_iter().find(|component| component.len() > 1), None);
    }
}

/// The back end for CPUs, which first spoils each plan.
#[derive(Debug)]
struct Faulty(Fault);

type Fault = fn(&mut Plan);

impl Backend for Faulty {
    fn schedule(&self, scop: &Scop, options: scopc_sched::Options) -> Result<Plan> {
        let mut plan = OpenMp.schedule(scop, options)?;
        self.0(&mut plan);
        Ok(plan)
    }

    fn follow(&self, scop: &Scop, options: scopc_sched::Options, order: &Order) -> Result<Plan> {
        OpenMp.follow(scop, options, order)
    }

    fn order(&self, scop: &Scop, options: scopc_sched::Options) -> Result<Order> {
        OpenMp.order(scop, options)
    }

    fn rounds(&self) -> &'static [&'static [Pass]] {
        OpenMp.rounds()
    }

    fn estimate(&self, checked: &Checked, options: scopc_sched::Options) -> Result<Vec<f64>> {
        OpenMp.estimate(checked, options)
    }

    fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        settings: &Settings,
        file: &Surroundings,
    ) -> Result<Generated<'a>> {
        OpenMp.generate(checked, settings, file)
    }
}

fn a_bug_leaves_the_region_and_says_so() {
    let folder = Folder::new();
    let file = kernel(&folder, "int n, double *a", "for (int i = 1; i < n; i++) a[i] = a[i - 1] * a[i];");
    let compile = |fault, autodetect| {
        scopc_driver::compile(&file, &Options { autodetect, ..Options::new(Arc::new(Faulty(fault))) })
            .unwrap()
    };
    let faults: [(&str, Fault); 3] = [
        ("the schedule runs in parallel", |plan| {
            let statements = plan.nests[0].statements.clone();
            plan.nests[0].directives.push(Directive { statements, action: Action::Run(0, Run::Threads) });
        }),
        ("on purpose", |_| panic!("on purpose")),
        ("isl failed", |_| {
            drop("{ A[i] }".parse::<Set>().unwrap().intersect(&"{ B[i, j] }".parse().unwrap()))
        }),
    ];
    let original = std::fs::read(&file).unwrap();
    assert_ne!(compile(|_| {}, false).text, original);
    for (cause, fault) in faults {
        for autodetect in [false, true] {
            let compiled = compile(fault, autodetect);
            let said = String::from_iter(compiled.warnings.iter().map(ToString::to_string));
            assert_eq!(compiled.text, original);
            assert!(
                said.contains(&format!("internal error: {cause}")) && said.contains("please report it"),
                "{said}"
            );
        }
    }
}
