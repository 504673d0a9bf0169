//! The library's operations on pet's expressions.

use libtest_mimic::Trial;
use scopc::isl::{Dim, Set};
use scopc::pet::{self, Expr, Relation};

use crate::support::{Folder, assert_equal, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        nested_accesses_become_arguments,
        slices_and_members_touch_their_elements,
        expressions_are_restricted_filtered_and_simplified,
        expressions_are_compared_and_mapped,
    ]
}

fn extract(code: &str) -> pet::Scop {
    let source = format!(
        "#pragma value_bounds at 0 3\nstruct pair {{ int x, y[2]; }} s[9];\nint a[99], b[9][9], at[9], f(int), g(int *);
        void kernel(int n) {{\n#pragma scop\nfor (int i = 0; i < 9; i++) {{ {code} }}\n#pragma endscop\n}}\n"
    );
    let folder = Folder::new();
    pet::extract(&folder.write("kernel.c", source), &Default::default(), &Default::default())
        .unwrap()
        .scops
        .remove(0)
}

fn first_expression(scop: &pet::Scop) -> Expr {
    scop.statements[0].body.expressions()[0].clone()
}

fn nested_accesses_become_arguments() {
    let scop = extract("a[i + at[i] + at[i] + at[i]] = 0;");
    let expr = first_expression(&scop);
    let write = expr.arguments()[0].as_access().unwrap();
    assert_eq!(write.arguments.len(), 1);
    assert_equal(write.dependent_relation(Relation::MustWrite).unwrap(), "{ [S_0[i] -> [v]] -> a[i + 3v] }");
    assert_equal(write.relation(Relation::MayWrite).unwrap(), "{ S_0[i] -> a[k] : (k - i) mod 3 = 0 }");
    assert_equal(write.relation(Relation::MustWrite).unwrap(), "{ }");
    assert_equal(
        scop.tagged_relation(Relation::MayRead).unwrap(),
        "{ [S_0[i] -> __pet_ref_0[]] -> at[i] : 0 <= i < 9 }",
    );
}

fn slices_and_members_touch_their_elements() {
    let scop = extract("s[i].y[1] = g(b[i]); s[0] = s[i];");
    assert_eq!(first_expression(&scop).accesses()[1].depth, 2);
    let certain = "S_0[i] -> s_y[s[i] -> y[1]] : 0 <= i < 9; S_1[i] -> s_x[s[0] -> x[]] : 0 <= i < 9;
        S_1[i] -> s_y[s[0] -> y[0:1]] : 0 <= i < 9";
    assert_equal(scop.relation(Relation::MustWrite).unwrap(), &format!("{{ {certain} }}"));
    assert_equal(
        scop.relation(Relation::MayWrite).unwrap(),
        &format!("{{ {certain}; S_0[i] -> b[i, 0:8] : 0 <= i < 9 }}"),
    );
}

fn expressions_are_restricted_filtered_and_simplified() {
    let mut expr = first_expression(&extract("a[i] = at[i];"));
    let test = expr.accesses()[1].clone();
    let written = |expr: &Expr| {
        expr.arguments()[0].as_access().unwrap().dependent_relation(Relation::MayWrite).unwrap()
    };
    let early: Set = "{ S_0[i] : i < 5 }".parse().unwrap();
    expr.restrict(&early).unwrap();
    assert_equal(written(&expr), "{ S_0[i] -> a[i] : i < 5 }");
    expr.filter(&test, true).unwrap();
    assert_equal(written(&expr), "{ [S_0[i] -> [1]] -> a[i] : i < 5 }");
    expr.gist(&early, &Default::default()).unwrap();
    assert_equal(written(&expr), "{ [S_0[i] -> [1]] -> a[i] }");
    expr.pull_back(&"{ T[j, k] -> S_0[j + k] }".parse().unwrap()).unwrap();
    assert_equal(written(&expr), "{ [T[j, k] -> [1]] -> a[j + k] }");
    expr.align_params(&"[p, q] -> { : }".parse::<Set>().unwrap().space().unwrap()).unwrap();
    assert_eq!(written(&expr).space().unwrap().dim_name(Dim::Param, 1).unwrap().as_deref(), Some("q"));
}

fn expressions_are_compared_and_mapped() {
    let original = first_expression(&extract("a[i] = f(a[i]) + a[i + 1];"));
    let [write, same, next] = original.accesses()[..] else { panic!("three accesses") };
    assert!(same.is_sub_access(write).unwrap() && !next.is_sub_access(write).unwrap());
    assert!(original.is_equal(&first_expression(&extract("a[2 * i - i] = f(a[i]) + a[1 + i];"))).unwrap());

    let mut mapped = original.clone();
    mapped
        .map_calls(|name, _| {
            name.push('2');
            Ok(())
        })
        .unwrap();
    assert_eq!(mapped.calls()[0].0, "f2");
    assert!(!mapped.is_equal(&original).unwrap());
    mapped
        .map_accesses(|access| {
            access.reference = None;
            Ok(())
        })
        .unwrap();
    assert!(mapped.accesses().iter().all(|access| access.reference.is_none()));
}
