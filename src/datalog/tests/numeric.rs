//! Random programs with arithmetic and aggregates, against a naive evaluator.
//!
//! The programs are made as trees. The engine reads their text and the evaluator walks the trees,
//! so the two share no code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;

use super::{Column, Engine, Program, Relation, source};

/// Each relation has two columns of integers. The first two are given.
const RELATIONS: usize = 5;
const VALUES: [i64; 12] = [0, 1, 1, 2, 2, 3, 3, 4, -1, -7, 1 << 31, 5 << 60];

type Rows = BTreeSet<[i64; 2]>;
type Bindings = BTreeMap<usize, i64>;

/// A computation had no result.
#[derive(Debug, PartialEq)]
struct Undefined;

enum Expression {
    Variable(usize),
    Constant(i64),
    Binary(char, Box<[Self; 2]>),
}

enum Condition {
    Atom(usize, [usize; 2]),
    Absent(usize, [usize; 2]),
    Compare(Expression, &'static str, Expression),
    Assign(usize, Expression),
    Aggregate(usize, &'static str, Expression, Vec<Condition>),
}

struct Rule {
    relation: usize,
    head: [Expression; 2],
    body: Vec<Condition>,
}

impl Expression {
    /// With no more parentheses than an operand of this precedence needs.
    fn text(&self, precedence: u8) -> String {
        match self {
            Self::Variable(number) => format!("v{number}"),
            Self::Constant(value) => value.to_string(),
            Self::Binary(operator, sides) => {
                let own = u8::from(!"+-".contains(*operator));
                let text = format!("{} {operator} {}", sides[0].text(own), sides[1].text(own + 1));
                if own < precedence { format!("({text})") } else { text }
            }
        }
    }

    fn value(&self, bindings: &Bindings) -> Result<i64, Undefined> {
        let (operator, sides) = match self {
            Self::Variable(number) => return Ok(bindings[number]),
            Self::Constant(value) => return Ok(*value),
            Self::Binary(operator, sides) => (operator, sides),
        };
        let [left, right] = [sides[0].value(bindings)?, sides[1].value(bindings)?].map(i128::from);
        let wide = match operator {
            '+' => left + right,
            '-' => left - right,
            '*' => left * right,
            '/' => left.checked_div(right).ok_or(Undefined)?,
            _ => left.checked_rem(right).ok_or(Undefined)?,
        };
        wide.try_into().or(Err(Undefined))
    }
}

fn text(body: &[Condition]) -> String {
    let conditions = body.iter().map(|condition| match condition {
        Condition::Atom(relation, [a, b]) => format!("r{relation}(v{a}, v{b})"),
        Condition::Absent(relation, [a, b]) => format!("!r{relation}(v{a}, v{b})"),
        Condition::Compare(a, test, b) => format!("{} {test} {}", a.text(0), b.text(0)),
        Condition::Assign(to, value) => format!("v{to} = {}", value.text(0)),
        Condition::Aggregate(to, "count", _, body) => {
            format!("v{to} = count : {{ {} }}", text(body))
        }
        Condition::Aggregate(to, word, value, body) => {
            format!("v{to} = {word} {} : {{ {} }}", value.text(0), text(body))
        }
    });
    conditions.collect::<Vec<_>>().join(", ")
}

/// Every way to meet the conditions, which are tried from left to right.
fn solve(body: &[Condition], bound: Bindings, model: &[Rows]) -> Result<Vec<Bindings>, Undefined> {
    let Some((first, rest)) = body.split_first() else { return Ok(vec![bound]) };
    let with = |pairs: &[(usize, i64)]| {
        let mut more = bound.clone();
        let agrees = pairs.iter().all(|&(name, value)| *more.entry(name).or_insert(value) == value);
        agrees.then_some(more)
    };
    let only_if = |holds: bool| Vec::from_iter(holds.then(|| bound.clone()));
    let ways = match first {
        &Condition::Atom(relation, [a, b]) => {
            model[relation].iter().filter_map(|row| with(&[(a, row[0]), (b, row[1])])).collect()
        }
        Condition::Absent(relation, names) => {
            only_if(!model[*relation].contains(&names.map(|name| bound[&name])))
        }
        Condition::Compare(a, test, b) => {
            let (a, b) = (a.value(&bound)?, b.value(&bound)?);
            let order = if a < b {
                '<'
            } else if a > b {
                '>'
            } else {
                '='
            };
            only_if(if *test == "!=" { a != b } else { test.contains(order) })
        }
        Condition::Assign(to, value) => Vec::from_iter(with(&[(*to, value.value(&bound)?)])),
        Condition::Aggregate(to, word, value, body) => {
            let ways = solve(body, bound.clone(), model)?;
            let value = |way| if *word == "count" { Ok(1) } else { value.value(way) };
            let values = ways.iter().map(value).collect::<Result<Vec<_>, _>>()?.into_iter();
            let result = match *word {
                "min" => values.min(),
                "max" => values.max(),
                _ => Some(values.map(i128::from).sum::<i128>().try_into().or(Err(Undefined))?),
            };
            Vec::from_iter(result.and_then(|result| with(&[(*to, result)])))
        }
    };
    let solved = ways.into_iter().map(|way| solve(rest, way, model));
    Ok(solved.collect::<Result<Vec<_>, _>>()?.concat())
}

fn naive(rules: &[Rule], given: &[Rows; 2]) -> Result<Vec<Rows>, Undefined> {
    let mut model = given.to_vec();
    for relation in model.len()..RELATIONS {
        model.push(Rows::new());
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for Rule { head, body, .. } in rules.iter().filter(|rule| rule.relation == relation) {
                for way in solve(body, Bindings::new(), &model)? {
                    has_grown |=
                        model[relation].insert([head[0].value(&way)?, head[1].value(&way)?]);
                }
            }
        }
    }
    Ok(model)
}

struct Generator {
    rng: Rng,
    bound: Vec<usize>,
    variables: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn fresh(&mut self) -> usize {
        self.variables += 1;
        self.bound.push(self.variables);
        self.variables
    }

    fn known(&mut self) -> usize {
        self.bound[self.rng.usize(..self.bound.len())]
    }

    fn expression(&mut self, depth: u32) -> Expression {
        match self.rng.u8(..6) {
            0..3 if depth > 0 => {
                let sides = [self.expression(depth - 1), self.expression(depth - 1)];
                Expression::Binary(self.pick(&['+', '+', '-', '-', '*', '/', '%']), sides.into())
            }
            3 => Expression::Constant(self.pick(&VALUES[1..11])),
            _ => Expression::Variable(self.known()),
        }
    }

    fn atom(&mut self, relation: usize) -> Condition {
        let joins = !self.bound.is_empty() && self.rng.u8(..4) > 0;
        Condition::Atom(relation, [if joins { self.known() } else { self.fresh() }, self.fresh()])
    }

    /// It mentions the newest variable, so the planner cannot run it earlier than it is written.
    fn test(&mut self, below: usize) -> Condition {
        let newest = *self.bound.last().unwrap();
        if self.rng.u8(..4) == 0 {
            return Condition::Absent(self.rng.usize(..below), [self.known(), newest]);
        }
        let test = self.pick(&["<", "<=", ">", ">=", "!="]);
        Condition::Compare(Expression::Variable(newest), test, self.expression(0))
    }

    /// Reads the relations `below`, and `own` if there is one.
    fn body(&mut self, below: usize, own: Option<usize>, depth: u32) -> Vec<Condition> {
        let relations = [Some(self.rng.usize(..below)), own.or(self.rng.bool().then_some(0))];
        let mut body: Vec<_> = relations.into_iter().flatten().map(|it| self.atom(it)).collect();
        for _ in 0..self.rng.u8(..3) {
            if self.rng.bool() {
                body.push(self.test(below));
            }
            if depth > 0 && self.rng.bool() {
                let outer = self.bound.len();
                let (inner, value) = (self.body(below, None, depth - 1), self.expression(1));
                self.bound.truncate(outer);
                let word = self.pick(&["count", "sum", "min", "max"]);
                body.push(Condition::Aggregate(self.fresh(), word, value, inner));
            } else {
                let sides = [self.expression(1), self.expression(1)];
                let value = Expression::Binary(self.pick(&['+', '-', '*']), sides.into());
                body.push(Condition::Assign(self.fresh(), value));
            }
        }
        body
    }

    fn rule(&mut self, relation: usize, is_recursive: bool) -> Rule {
        self.bound.clear();
        let body = self.body(relation, is_recursive.then_some(relation), 2);
        let head = [0, 2].map(|depth| match self.expression(depth) {
            // A remainder keeps the recursion finite.
            value if is_recursive => {
                Expression::Binary('%', [value, Expression::Constant(4)].into())
            }
            value => value,
        });
        Rule { relation, head, body }
    }
}

fn outcome(engine: &mut Engine) -> Result<Vec<Rows>, Undefined> {
    engine.run().or(Err(Undefined))?;
    let rows = |number: usize| {
        let rows = engine.rows(engine.program().relation(&format!("r{number}")).unwrap());
        rows.map(|row| [0, 1].map(|column| engine.integer_of(row[column]))).collect()
    };
    Ok((0..RELATIONS).map(rows).collect())
}

#[test]
fn the_engine_equals_naive_evaluation_from_scratch_and_under_edits() {
    let (mut undefined, mut derived) = (0, 0);
    for seed in 0..200 {
        let mut generator =
            Generator { rng: Rng::with_seed(seed), bound: Vec::new(), variables: 0 };
        let mut rules: Vec<_> = (2..RELATIONS).map(|head| generator.rule(head, false)).collect();
        rules.push(generator.rule(2 + seed as usize % 3, true));
        let written = |Rule { relation, head: [a, b], body }: &Rule| {
            format!("r{relation}({}, {}) :- {}.\n", a.text(0), b.text(0), text(body))
        };
        let written: String = rules.iter().map(written).collect();
        let pair = &[Column::Integer; 2][..];
        let program = Program::parse(&[source(&written)], &[("r0", pair), ("r1", pair)]);
        let mut engine = Engine::new(Arc::new(program.expect(&written)), u64::MAX);
        let mut given = [Rows::new(), Rows::new()];
        for step in 0..12 {
            if step == seed % 3 * 4 {
                engine.expect_changes();
            }
            for _ in 0..if step == 0 { 8 } else { 2 } {
                let relation = generator.rng.usize(..2);
                let present = given[relation].iter().nth(generator.rng.usize(..8)).copied();
                let row = present.unwrap_or_else(|| [0; 2].map(|_| generator.pick(&VALUES)));
                let cells = row.map(|value| engine.integer(value));
                if given[relation].remove(&row) {
                    engine.remove(Relation::given(relation), &cells);
                } else {
                    given[relation].insert(row);
                    engine.insert(Relation::given(relation), &cells);
                }
            }
            let expected = naive(&rules, &given);
            assert_eq!(outcome(&mut engine), expected, "seed {seed}, step {step} of\n{written}");
            undefined += u32::from(expected.is_err());
            derived += u32::from(expected.is_ok_and(|model| !model[RELATIONS - 1].is_empty()));
        }
    }
    assert!(undefined > 100 && derived > 400, "{undefined} failed, and {derived} derived rows");
}
