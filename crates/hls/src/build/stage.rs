//! A dataflow region: its channels, and the calls of its loads, tasks and stores.

use scopc_frontend::VarId;
use scopc_scop::Result;

use super::Builder;
use crate::design::{Buffer, Item, Role};
use crate::model;
use crate::plan::End;

impl Builder<'_> {
    pub(super) fn buffer(&self, id: VarId, name: String, chosen: &model::Buffer) -> Item {
        let array = &self.context.arrays[id];
        let cells = self.context.machine.cells(chosen.words(), array.bits());
        Item::Buffer(Buffer {
            name,
            element: array.element,
            lengths: chosen.lengths.clone(),
            banks: chosen.banks.clone(),
            cells,
            is_replicated: chosen.replicas > 1,
        })
    }

    /// The name of a link's channel.
    pub(super) fn channel(&self, stage: usize, link: usize) -> String {
        let links = &self.design.plan.stages[stage].links;
        let suffix = match links[link].to {
            End::Memory => "to_store".into(),
            End::Task(at) => format!("to_task{}", self.design.task_number(stage, at)),
        };
        self.derived(links[link].array, &suffix)
    }

    pub(super) fn stage(&self, number: usize) -> Result<Vec<Item>> {
        let stage = &self.design.plan.stages[number];
        let chosen = &self.design.stages[number];
        if !self.context.has_channels() {
            return Ok((0..stage.tasks.len())
                .map(|at| self.direct_task(number, at))
                .collect::<Result<Vec<_>>>()?
                .concat());
        }
        let mut body = Vec::new();
        let mut parameters = Vec::new();
        for (at, link) in stage.links.iter().enumerate() {
            let name = self.channel(number, at);
            let array = &self.context.arrays[link.array];
            body.push(match &chosen.estimate.shared[at] {
                Some(buffer) => self.buffer(link.array, name, buffer),
                None => Item::Fifo {
                    name,
                    element: array.element,
                    width: array.width,
                    depth: chosen.estimate.depths[at],
                },
            });
        }
        let store =
            |id: VarId| stage.links.iter().position(|link| link.array == id && link.to == End::Memory);
        for id in stage.boxes.keys().copied() {
            let loads = stage.loads(id);
            parameters.extend(
                (!loads.is_empty() || store(id).is_some())
                    .then(|| self.ports(id, store(id).is_some()))
                    .into_iter()
                    .flatten(),
            );
            body.extend((!loads.is_empty()).then(|| self.burst(number, id, &loads, false)));
        }
        for at in 0..stage.tasks.len() {
            body.push(self.task(number, at)?);
        }
        body.extend(stage.boxes.keys().filter_map(|id| Some(self.burst(number, *id, &[store(*id)?], true))));
        parameters.extend(self.value_parameters(&stage.around));
        let comment = "All these tasks run at once.".into();
        let call = self.define(&format!("stage{number}"), Role::Dataflow, comment, parameters, body);
        self.stages.borrow_mut().insert(call.function.clone(), number);
        Ok(vec![call.with(&[], 0)])
    }
}
