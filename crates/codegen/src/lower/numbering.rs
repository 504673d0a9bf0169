//! Numbers the lines of a wavefront, so that each comes after its predecessors.

use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Id, Map, PwAff, Set};
use scopc_scop::Result;

use super::diamond::Grains;
use super::share::{bind, set};
use super::{Level, Lowering};
use crate::{Condition, CounterId, For, Int, Node, Relation, TempId, Value, open_ends};

pub(super) struct Numbering {
    /// It sets the number of lines, some of which may have no tiles.
    pub before: Vec<Node>,
    /// It binds the counters of a line.
    pub decode: Vec<Node>,
    /// Whether those are within its band.
    pub exists: Condition,
}

impl Lowering<'_> {
    /// `lines` has a dimension for each of `levels`. With two, a band has one value of the first for each of the `team`, and
    /// is finished wave by wave before the next. So the data that one line leaves is still in the last cache when its
    /// successors come. Each band gets as many numbers as the longest has waves, and each wave as the widest has lines.
    /// With `grains`, the lines are those whose counters are multiples of their number.
    pub(super) fn numbering(
        &self,
        lines: &Set,
        levels: &[Level],
        context: &Set,
        team: TempId,
        grains: Option<&Grains>,
        [count, taken]: [CounterId; 2],
    ) -> Result<Numbering> {
        use BinaryOp::{Add, Div, Mul, Rem, Sub};
        let ends = |values: &Set| open_ends(&self.scop.region, values, context);
        let own = |at: usize, value: Int| bind(levels[at].counter, &self.stem(levels[at].inner), value);
        let (top, bottom) = ends(&lines.project_out(Dim::Set, 1, levels.len() - 1)?)?;
        if levels.len() == 1 {
            let before = vec![bind(count, "lines", bottom.clone() - top.clone() + 1)];
            let decode = vec![own(0, Int::least([top + taken.int(), bottom]))];
            return Ok(Numbering { before, decode, exists: Condition::Always(true) });
        }
        let [rows, bands, band, skipped, low, high, wave, width, length, waves, across] =
            [(); 11].map(|()| self.ids.counter());
        let space = lines.space()?;
        let row = PwAff::variable(&space, 0)?;
        let within =
            row.ge_set(&low.parameter(&space)?)?.intersect(&row.le_set(&high.parameter(&space)?)?)?;
        let skewed = lines.intersect(&within)?.apply(&"{ [a, b] -> [a + b, a] }".parse::<Map>()?)?;
        let (start, end) = ends(&skewed.project_out(Dim::Set, 1, 1)?)?;
        let named = skewed.set_dim_id(Dim::Set, 0, &Id::new(&wave.parameter_name())?)?;
        let (first, last) = ends(&named.move_dims(Dim::Param, 0, Dim::Set, 0, 1)?)?;

        let by = |a: Value, op, b: CounterId| Value::binary(op, a, Value::Int(b.int()));
        let stride = grains.map(|grains| grains.count);
        let height = grains.map_or(Value::Temporary(team), |grains| {
            let all = Value::Int(Int::greatest([bottom.clone() - top.clone() + 1, 1.into()]));
            let some = by(Value::Temporary(team), Mul, grains.count);
            grains
                .has_bands
                .clone()
                .map_or(all.clone(), |test| Value::Conditional(test.into(), some.into(), all.into()))
        });
        let by_height = |a: Int, op| by(Value::Int(a), op, rows);
        // The distance from `start` to the first multiple of the stride, and so many strides more.
        let beyond = |start: &Int, strides: Value| {
            stride.into_iter().fold(strides, |strides, stride| {
                let short =
                    Value::binary(Sub, Value::Int(stride.int()), by(Value::Int(start.clone()), Rem, stride));
                Value::binary(Add, by(strides, Mul, stride), by(short, Rem, stride))
            })
        };
        let thin_out = |most: CounterId| {
            stride.map(|stride| set(most, by(Value::Int(most.int() + stride.int() - 1), Div, stride)))
        };
        let computed = |counter, stem, value| [bind(counter, stem, 0), set(counter, value)];
        let raise = |most: CounterId, to: Int| set(most, Value::Int(Int::greatest([most.int(), to])));
        // The upper bounds show that the counters fit their type.
        let band_ends = [
            &computed(skipped, "skipped", by_height(band.int(), Mul))[..],
            &[bind(low, "band_first", Int::least([top.clone() + skipped.int(), bottom.clone()]))],
            &[set(skipped, by_height(band.int() + 1, Mul))],
            &[bind(high, "band_last", Int::least([top.clone() + skipped.int() - 1, bottom.clone()]))],
        ]
        .concat();
        let widen = vec![raise(width, last.clone() - first.clone() + 1)];
        let measure = [
            raise(length, end.clone() - start.clone() + 1),
            Node::For(For::new(wave, "each_wave", start.clone(), end.clone(), widen)),
        ];
        let before = [
            &computed(rows, "band_height", height)[..],
            &computed(bands, "bands", by_height(bottom - top, Div)),
            &[bind(width, "width", 0), bind(length, "length", 0)],
            &[Node::For(For::new(
                band,
                "each_band",
                0.into(),
                bands.int(),
                [&band_ends[..], &measure].concat(),
            ))],
            &Vec::from_iter([width, length].into_iter().filter_map(thin_out)),
            &computed(count, "lines", by(by(Value::Int(bands.int() + 1), Mul, length), Mul, width)),
        ];
        let whole_waves = || by(Value::Int(taken.int()), Div, width);
        let decode = [
            &computed(band, "band", by(whole_waves(), Div, length))[..],
            &band_ends,
            &computed(waves, "waves", beyond(&start, by(whole_waves(), Rem, length))),
            &[bind(wave, "wave", Int::least([start + waves.int(), end.clone() + 1]))],
            &computed(across, "across", beyond(&first, by(Value::Int(taken.int()), Rem, width))),
            &[
                own(0, Int::least([first + across.int(), last.clone() + 1])),
                own(1, wave.int() - levels[0].counter.int()),
            ],
        ];
        let exists = Condition::compare(levels[0].counter.int(), Relation::AtMost, high.int());
        Ok(Numbering { before: before.concat(), decode: decode.concat(), exists })
    }
}
