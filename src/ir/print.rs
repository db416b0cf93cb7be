//! The neutral IR as text, for people who work on a reader or an analysis. Nothing reads it back.

use std::fmt::{self, Debug, Display, Formatter};

use bitflags::Flags;
use rustc_hash::FxHashMap;

use super::{
    BlockFate, BlockId, Body, Constant, Def, EdgeId, Offset, OpId, Opcode, Operand, Owner, Plan,
    Slot, SymbolId, SymbolUse, Type, ValueId, Width,
};

/// A body as a plan leaves it. The default plan shows it as read.
pub struct Listing<'a> {
    body: &'a Body,
    plan: &'a Plan,
    slot_name: &'a dyn Fn(Slot) -> String,
    symbol_name: &'a dyn Fn(SymbolId) -> String,
    uses: FxHashMap<Owner, Vec<&'a SymbolUse>>,
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (body, plan) = (self.body, self.plan);
        self.uses(f, Owner::Symbol, "  ", "\n")?;
        for field in &body.initializer {
            writeln!(f, "  at {}, {}: {}", field.offset, field.width, self.operand(field.value))?;
        }
        for block in body.blocks.indices().filter(|&block| plan.has_block(block)) {
            let params = body.params(block).iter().filter(|&&it| plan.dropped(it).is_none());
            let params = list(params.map(|&param| self.definition(param)));
            let merged = if plan.block(block) == BlockFate::Merged { " merged" } else { "" };
            writeln!(
                f,
                "  b{}({params}){}{merged}:",
                block.index(),
                flags(body.blocks[block].flags)
            )?;
            for op in body.blocks[block].ops.iter().filter(|&op| plan.keeps(op)) {
                self.op(f, op)?;
                writeln!(f)?;
            }
            self.end(f, block)?;
        }
        Ok(())
    }
}

impl<'a> Listing<'a> {
    pub fn new(
        body: &'a Body,
        plan: &'a Plan,
        slot_name: &'a dyn Fn(Slot) -> String,
        symbol_name: &'a dyn Fn(SymbolId) -> String,
    ) -> Self {
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        body.symbol_uses.iter().for_each(|used| uses.entry(used.owner).or_default().push(used));
        Self { body, plan, slot_name, symbol_name, uses }
    }

    fn op(&self, f: &mut Formatter<'_>, id: OpId) -> fmt::Result {
        let op = &self.body.ops[id];
        let results = op.results.iter().filter(|&result| self.plan.dropped(result).is_none());
        let results = list(results.map(|result| self.definition(result)));
        let equals = if results.is_empty() { "" } else { " = " };
        let operands = list(self.plan.operands(self.body, id).map(|(_, it)| self.operand(it)));
        write!(f, "    {results}{equals}{}({operands})", op.opcode)?;
        write!(f, "{}{}", flags(op.effects), flags(op.flags))?;
        self.uses(f, Owner::Op(id), " ", "")
    }

    fn end(&self, f: &mut Formatter<'_>, block: BlockId) -> fmt::Result {
        let edges = self.plan.edges(self.body, block);
        match self.plan.terminator(self.body, block) {
            Some(op) => self.op(f, op)?,
            None => {
                write!(f, "    {}()", if edges.is_empty() { Opcode::Stop } else { Opcode::Jump })?
            }
        }
        let arrow = if edges.is_empty() { "" } else { " -> " };
        writeln!(f, "{arrow}{}", list(edges.iter().map(|edge| self.edge(edge))))
    }

    fn edge(&self, edge: EdgeId) -> String {
        let arguments = list(self.plan.arguments(self.body, edge).map(|(_, it)| self.operand(it)));
        format!("b{}({arguments})", self.plan.target(self.body, edge).index())
    }

    fn uses(&self, f: &mut Formatter<'_>, owner: Owner, before: &str, after: &str) -> fmt::Result {
        for used in self.uses_of(owner) {
            write!(f, "{before}{} {}", lowercase(used.kind), (self.slot_name)(used.slot))?;
            used.guard.iter().try_for_each(|&it| write!(f, " if {}", (self.slot_name)(it)))?;
            f.write_str(after)?;
        }
        Ok(())
    }

    fn uses_of(&self, owner: Owner) -> impl Iterator<Item = &SymbolUse> {
        self.uses.get(&owner).into_iter().flatten().copied()
    }

    fn definition(&self, value: ValueId) -> String {
        format!("v{}: {}", value.index(), self.body.values[value].ty)
    }

    fn operand(&self, used: ValueId) -> String {
        let value = match self.plan.operand(used) {
            Operand::Folded(_, constant) => return self.constant(constant),
            Operand::Value(value) => value,
        };
        match self.body.values[value].def {
            Def::Param(..) | Def::Result(_) => format!("v{}", value.index()),
            Def::Constant(_) if self.body.values[value].ty == Type::ZEROS => "zeros".into(),
            Def::Constant(constant) => self.constant(&self.body.constants[constant]),
            Def::Symbol(id) => {
                let used = &self.body.symbol_uses[id];
                let offset = Some(used.offset).filter(|&it| it != Offset::ZERO);
                let offset = offset.map(|it| format!(" + {it}")).unwrap_or_default();
                format!("{}{offset}", (self.slot_name)(used.slot))
            }
            Def::Opaque => {
                let uses = self.uses_of(Owner::Value(value));
                format!("opaque({})", list(uses.map(|used| (self.slot_name)(used.slot))))
            }
        }
    }

    fn constant(&self, constant: &Constant) -> String {
        match constant {
            Constant::Int(bits) => bits.to_string(),
            Constant::Wide(bits) => bits.to_string(),
            Constant::Float(bits) => format!("float {bits:#x}"),
            Constant::Null | Constant::NonNull => lowercase(constant),
            Constant::Address(symbol) => (self.symbol_name)(*symbol),
        }
    }
}

impl Display for Opcode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let debug = lowercase(self);
        let name = debug.split('(').next().unwrap_or_default();
        match *self {
            Self::Binary(binary, overflow) => write!(f, "{}{}", lowercase(binary), flags(overflow)),
            Self::Compare(test) => f.write_str(&lowercase(test)),
            Self::CompareFloats(test) => write!(f, "{name}{}", flags(test)),
            Self::Cast(cast, overflow) => write!(f, "cast_{}{}", lowercase(cast), flags(overflow)),
            Self::Local(holds) => write!(f, "{name}<{holds}>"),
            Self::Offset(offset) | Self::Element(offset) => write!(f, "{name}<{offset}>"),
            _ if let Some(width) = self.width() => write!(f, "{name}<{width}>"),
            _ => f.write_str(name),
        }
    }
}

impl Display for Offset {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UNKNOWN => f.write_str("?"),
            Self { bytes, stride: 0 } => write!(f, "{bytes}"),
            Self { bytes, stride } => write!(f, "{bytes} + {stride}i"),
        }
    }
}

impl Display for Width {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.bytes() {
            Some(bytes) => write!(f, "{bytes} bytes"),
            None => f.write_str("? bytes"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (*self, self.int_width()) {
            (Self::UNKNOWN, _) => f.write_str("?"),
            (Self::INDEX, _) => f.write_str("index"),
            (Self::F32, _) => f.write_str("f32"),
            (Self::F64, _) => f.write_str("f64"),
            (Self::POINTER, _) => f.write_str("ptr"),
            (_, Some(width)) => write!(f, "i{width}"),
            _ => f.write_str("other"),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// A variant's name in snake case.
fn lowercase(variant: impl Debug) -> String {
    let spell = |(at, c): (usize, char)| {
        (c.is_uppercase() && at > 0).then_some('_').into_iter().chain(c.to_lowercase())
    };
    format!("{variant:?}").char_indices().flat_map(spell).collect()
}

fn flags(flags: impl Flags) -> String {
    let names = list(flags.iter_names().map(|(name, _)| name.to_lowercase()));
    if names.is_empty() { names } else { format!(" [{names}]") }
}
