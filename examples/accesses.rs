//! Lists the accesses of a C file's regions, and rewrites the first statement of each.
//!
//!     cargo run --release --example accesses -- examples/gather.c

use scopc::isl::{Dim, MultiAff, Set};
use scopc::pet::{self, Relation};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args_os().nth(1).ok_or("usage: accesses FILE.c")?;
    let extracted = pet::extract(file.as_ref(), &scopc::Options::default(), &pet::Options::default())?;
    eprint!("{}", extracted.warnings.concat());

    for scop in &extracted.scops {
        println!("may write {}", scop.relation(Relation::MayWrite)?);
        println!("must write {}", scop.tagged_relation(Relation::MustWrite)?);
        for statement in &scop.statements {
            println!("{}", statement.domain);
            for access in statement.accesses() {
                println!("  {}", access.index);
                if !access.arguments.is_empty() {
                    println!(
                        "    reads, given its arguments, {}",
                        access.dependent_relation(Relation::MayRead)?
                    );
                    println!("    and may read {}", access.relation(Relation::MayRead)?);
                }
            }
        }

        // The first statement in one loop, with that loop reversed and cut to ten iterations.
        let in_one_loop = |one: &&pet::Statement| one.instances().and_then(|set| set.dim(Dim::Set)) == Ok(1);
        let Some(statement) = scop.statements.iter().find(in_one_loop) else { continue };
        let reversed: MultiAff = format!("{{ T[k] -> {}[9 - k] }}", statement.name()?).parse()?;
        let ten: Set = "{ T[k] : 0 <= k < 10 }".parse()?;
        for mut expr in statement.body.expressions().into_iter().cloned() {
            expr.pull_back(&reversed)?;
            expr.restrict(&ten)?;
            for access in expr.accesses().into_iter().filter(|access| access.write) {
                println!("reversed, writes {}", access.relation(Relation::MayWrite)?);
            }
        }
    }
    Ok(())
}
