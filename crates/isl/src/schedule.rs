//! Schedule trees, the scheduler and dataflow analysis.

use std::ffi::{c_char, c_int};

use crate::wrap::{constructors, methods, object, take_string};
use crate::{Id, LoopType, MultiUnionPwAff, NodeKind, Set, Space, UnionMap, UnionSet, context};

object!(
    /// A schedule tree.
    Schedule, "isl_schedule"
);
object!(
    /// A position in a [`Schedule`].
    ScheduleNode, "isl_schedule_node"
);
object!(
    /// The input of isl's scheduler.
    ScheduleConstraints, "isl_schedule_constraints"
);
object!(
    /// The input of dataflow analysis.
    UnionAccessInfo, "isl_union_access_info"
);
object!(
    /// The result of dataflow analysis.
    UnionFlow, "isl_union_flow"
);

constructors!(Schedule {
    fn from_domain(domain: &UnionSet);
});

methods!(Schedule {
    fn align_params(model: &Space) -> Schedule;
    fn domain = get_domain() -> UnionSet;
    fn gist_domain_params(context: &Set) -> Schedule;
    fn insert_partial_schedule(band: &MultiUnionPwAff) -> Schedule;
    fn intersect_domain(domain: &UnionSet) -> Schedule;
    fn map = get_map() -> UnionMap;
    fn root = get_root() -> ScheduleNode;
    fn sequence(next: &Schedule) -> Schedule;
    fn set(other: &Schedule) -> Schedule;
});

unsafe extern "C" {
    fn isl_printer_to_str(ctx: usize) -> usize;
    fn isl_printer_set_yaml_style(printer: usize, style: c_int) -> usize;
    fn isl_printer_print_schedule(printer: usize, schedule: usize) -> usize;
    fn isl_printer_get_str(printer: usize) -> *mut c_char;
    fn isl_printer_free(printer: usize) -> usize;
}

impl Schedule {
    /// The tree in isl's block-style YAML, one node to a line. `Display` gives the one-line style.
    pub fn to_yaml(&self) -> String {
        const BLOCK: c_int = 0;
        // SAFETY: each call consumes the printer and returns it, or null, which the next accepts.
        context::with(|ctx| unsafe {
            let printer = isl_printer_set_yaml_style(isl_printer_to_str(ctx.ptr), BLOCK);
            let printer = isl_printer_print_schedule(printer, self.0.ptr);
            let text = isl_printer_get_str(printer);
            isl_printer_free(printer);
            take_string(text)
        })
    }
}

methods!(ScheduleNode {
    fn band_is_coincident = band_member_get_coincident(member: usize) -> bool;
    fn band_is_permutable = band_get_permutable() -> bool;
    fn band_loop_type = band_member_get_ast_loop_type(member: usize) -> LoopType;
    fn band_options = band_get_ast_build_options() -> UnionSet;
    fn band_partial_schedule = band_get_partial_schedule() -> MultiUnionPwAff;
    fn band_set_ast_build_options(options: &UnionSet) -> ScheduleNode;
    fn band_set_coincident = band_member_set_coincident(member: usize, value: bool) -> ScheduleNode;
    fn band_set_isolate_loop_type = band_member_set_isolate_ast_loop_type(member: usize, kind: LoopType) -> ScheduleNode;
    fn band_set_loop_type = band_member_set_ast_loop_type(member: usize, kind: LoopType) -> ScheduleNode;
    fn band_set_permutable(value: bool) -> ScheduleNode;
    fn child(at: usize) -> ScheduleNode;
    fn domain = get_domain() -> UnionSet;
    fn filter = filter_get_filter() -> UnionSet;
    fn insert_context(context: &Set) -> ScheduleNode;
    fn insert_filter(filter: &UnionSet) -> ScheduleNode;
    fn insert_mark(name: &Id) -> ScheduleNode;
    fn insert_partial_schedule(band: &MultiUnionPwAff) -> ScheduleNode;
    fn kind = get_type() -> NodeKind;
    fn mark = mark_get_id() -> Id;
    fn n_children() -> usize;
    fn parent() -> ScheduleNode;
    fn schedule = get_schedule() -> Schedule;
    fn subtree_schedule = get_subtree_schedule_union_map() -> UnionMap;
    fn schedule_depth = get_schedule_depth() -> usize;
});

impl ScheduleNode {
    /// Inserts a sequence, or a set unless it `is_ordered`, with one child for each of `filters`.
    pub fn insert_children(&self, filters: &[UnionSet], is_ordered: bool) -> crate::Result<ScheduleNode> {
        let mut list = context::with(|ctx| isl_rs::UnionSetList::alloc(ctx, 0))?;
        for filter in filters {
            list = list.add(filter.raw())?;
        }
        crate::wrap::Take::take(if is_ordered {
            self.raw().insert_sequence(list)
        } else {
            self.raw().insert_set(list)
        }?)
    }
}

constructors!(ScheduleConstraints {
    fn on_domain(domain: &UnionSet);
});

methods!(ScheduleConstraints {
    fn compute_schedule() -> Schedule;
    fn set_coincidence(dependences: &UnionMap) -> ScheduleConstraints;
    fn set_context(context: &Set) -> ScheduleConstraints;
    fn set_proximity(dependences: &UnionMap) -> ScheduleConstraints;
    fn set_validity(dependences: &UnionMap) -> ScheduleConstraints;
});

constructors!(UnionAccessInfo {
    fn from_sink(sink: &UnionMap);
});

methods!(UnionAccessInfo {
    fn compute_flow() -> UnionFlow;
    fn set_kill(kills: &UnionMap) -> UnionAccessInfo;
    fn set_may_source(sources: &UnionMap) -> UnionAccessInfo;
    fn set_must_source(sources: &UnionMap) -> UnionAccessInfo;
    fn set_schedule(schedule: &Schedule) -> UnionAccessInfo;
});

methods!(UnionFlow {
    fn full_may_dependence = get_full_may_dependence() -> UnionMap;
    fn may_dependence = get_may_dependence() -> UnionMap;
    fn may_no_source = get_may_no_source() -> UnionMap;
});
