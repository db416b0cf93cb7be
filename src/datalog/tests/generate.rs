//! Random programs that are well typed, safe and stratified.

use fastrand::Rng;

use super::{Column, GIVEN, Relation};

pub(super) const TEXTS: [&str; 2] = ["x", "y"];

/// A variable's first letter tells its type.
pub(super) fn variables(column: Column) -> &'static [&'static str] {
    match column {
        Column::Symbol | Column::Site => &["s0", "s1", "s2"],
        Column::Integer => &["i0", "i1"],
        Column::Text => &["t0"],
    }
}

/// The values that a column can hold. Indices treat small and large integers differently.
pub(super) fn domain(column: Column) -> &'static [u32] {
    match column {
        Column::Symbol | Column::Site => &[0, 1, 2, 3, 4],
        Column::Integer => &[3, 4],
        Column::Text => &[0, 1],
    }
}

pub(super) fn given_row(rng: &mut Rng) -> (Relation, Vec<u32>) {
    let relation = pick(rng, &[0, 1, 1, 1, 2, 2, 3]);
    let row = GIVEN[relation].1.iter().map(|&column| pick(rng, domain(column))).collect();
    (Relation::given(relation), row)
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

struct Declared {
    name: String,
    columns: Vec<Column>,
    /// A rule reads no higher level than its head's, and negates only lower ones.
    level: u32,
}

/// One clause to a line, with the level of each: running the levels in turn is a stratification.
pub(super) fn program(rng: &mut Rng) -> (String, Vec<u32>) {
    let given = GIVEN[..4].iter();
    let mut relations: Vec<Declared> = given
        .map(|&(name, columns)| Declared {
            name: name.to_owned(),
            columns: columns.to_vec(),
            level: 0,
        })
        .collect();
    // Mentioning the texts first gives each its position in `TEXTS` as its number.
    let mut clauses =
        Vec::from(TEXTS.map(|text| (format!("texts() :- never(_, _, {text:?}).\n"), 0)));
    for number in 0..rng.u32(2..6) {
        let types = [Column::Symbol, Column::Symbol, Column::Symbol, Column::Integer, Column::Text];
        let columns: Vec<Column> =
            (0..pick(rng, &[0, 1, 1, 1, 2, 2, 3])).map(|_| pick(rng, &types)).collect();
        let terms: Vec<&str> = columns.iter().map(|&column| variables(column)[0]).collect();
        let (name, level) = (format!("d{number}"), rng.u32(1..4));
        // This never applies, but settles the types.
        clauses.push((format!("{name}({}) :- never(s0, i0, t0).\n", terms.join(", ")), level));
        relations.push(Declared { name, columns, level });
    }
    for _ in 0..rng.u32(4..14) {
        let lowest = if rng.u8(..8) == 0 { 0 } else { 4 };
        let head = &relations[rng.usize(lowest..relations.len())];
        let writer = RuleWriter { rng, bound: Vec::new() };
        clauses.push((writer.rule(head, &relations), head.level));
    }
    clauses.into_iter().unzip()
}

struct RuleWriter<'a> {
    rng: &'a mut Rng,
    bound: Vec<(&'static str, Column)>,
}

impl RuleWriter<'_> {
    fn rule(mut self, head: &Declared, relations: &[Declared]) -> String {
        let up_to =
            |level| relations.iter().filter(|other| other.level < level).collect::<Vec<_>>();
        let (readable, lower) = (up_to(head.level + 1), up_to(head.level));
        let mut body = Vec::new();
        for _ in 0..pick(self.rng, &[0, 1, 1, 2, 2, 2, 2, 2, 3, 3]) {
            let relation = if self.rng.u8(..5) == 0 { head } else { pick(self.rng, &readable) };
            body.push(self.atom(relation, Self::binding_term));
        }
        if self.rng.u8(..3) == 0 && !self.bound.is_empty() {
            body.push(self.constraint());
        }
        if self.rng.u8(..3) == 0 && !lower.is_empty() {
            let relation = pick(self.rng, &lower);
            body.push(format!("!{}", self.atom(relation, Self::negated_term)));
        }
        self.rng.shuffle(&mut body);
        let neck = if body.is_empty() { "" } else { " :- " };
        format!("{}{neck}{}.\n", self.atom(head, Self::known_term), body.join(", "))
    }

    fn atom(&mut self, relation: &Declared, term: fn(&mut Self, Column) -> String) -> String {
        let terms: Vec<String> =
            relation.columns.iter().map(|&column| term(self, column)).collect();
        format!("{}({})", relation.name, terms.join(", "))
    }

    fn constraint(&mut self) -> String {
        let (variable, column) = pick(self.rng, &self.bound);
        match self.rng.u8(..5) {
            0 => format!("{variable} = {}", self.known_term(column)),
            1 => format!("{} != {variable}", self.known_term(column)),
            2 if column == Column::Symbol => {
                format!("{}matches({variable}, \"[ab]\")", pick(self.rng, &["", "!"]))
            }
            _ => format!("{} = {variable}", self.bind(column)),
        }
    }

    fn bind(&mut self, column: Column) -> String {
        let variable = pick(self.rng, variables(column));
        self.bound.push((variable, column));
        variable.to_owned()
    }

    fn constant(&mut self, column: Column) -> String {
        match column {
            Column::Symbol | Column::Site => {
                format!("{:?}", pick(self.rng, &["a", "a", "b", "c", "nobody"]))
            }
            Column::Text => format!("{:?}", pick(self.rng, &TEXTS)),
            Column::Integer => pick(self.rng, domain(column)).to_string(),
        }
    }

    fn binding_term(&mut self, column: Column) -> String {
        match self.rng.u8(..12) {
            0 => self.constant(column),
            1 => "_".to_owned(),
            _ => self.bind(column),
        }
    }

    fn known_term(&mut self, column: Column) -> String {
        let fitting: Vec<_> = self.bound.iter().filter(|bound| bound.1 == column).collect();
        match self.rng.choice(fitting) {
            Some(&(variable, _)) if self.rng.u8(..8) != 0 => variable.to_owned(),
            _ => self.constant(column),
        }
    }

    fn negated_term(&mut self, column: Column) -> String {
        if self.rng.u8(..4) == 0 { "_".to_owned() } else { self.known_term(column) }
    }
}
