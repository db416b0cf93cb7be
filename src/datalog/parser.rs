//! Reads rules by recursive descent.

use super::error::Error;
use super::expression::{Aggregator, Comparator, Comparison, Expression, Operator};
use super::syntax::{Aggregate, Atom, Body, Clause, Constraint, Position, Source, Term, Value};

/// The most conditions in a rule, and the most columns in an atom. Planning is cubic in them.
const MAX_ITEMS: usize = 64;
/// The most operators, parentheses and aggregates in a rule, which bounds the depth of its tree.
const MAX_OPERATORS: usize = 128;

/// From the loosest to the tightest.
const PRECEDENCE: [&[Operator]; 2] = [
    &[Operator::Add, Operator::Subtract],
    &[Operator::Multiply, Operator::Divide, Operator::Remainder],
];

pub(super) fn clauses(source: Source<'_>) -> Result<Vec<Clause<'_>>, Error> {
    let mut parser = Parser::new(source);
    let mut clauses = Vec::new();
    while !parser.rest.is_empty() {
        clauses.push(parser.clause()?);
    }
    Ok(clauses)
}

/// Reads the conditions of a query. A bare name gives an atom without terms.
pub(super) fn query(source: Source<'_>) -> Result<Body<'_>, Error> {
    let mut parser = Parser::new(source);
    let mut body = Body::default();
    let mut ahead = parser.clone();
    ahead.word();
    if ahead.rest.is_empty() || ahead.rest.starts_with('.') {
        body.atoms.push(parser.relation_name()?);
    } else {
        parser.conditions(&mut body)?;
    }
    parser.eat(".");
    if !parser.rest.is_empty() {
        return Err(parser.expected("`,` or the end of the query"));
    }
    body.resolve_scopes(&[], "");
    Ok(body)
}

/// Always rests at the start of a token, or at the end.
#[derive(Clone)]
struct Parser<'a> {
    rest: &'a str,
    at: Position<'a>,
    counts: Counts,
    /// Between the word of an aggregate and its colon, where no other aggregate may stand.
    is_in_value: bool,
}

/// Of the current rule.
#[derive(Clone, Default)]
struct Counts {
    conditions: usize,
    operators: usize,
    fresh_variables: usize,
}

impl<'a> Parser<'a> {
    fn new(Source { file, text }: Source<'a>) -> Self {
        let mut parser = Self {
            rest: text.trim_start_matches('\u{feff}'),
            at: Position { file, line: 1, column: 1 },
            counts: Counts::default(),
            is_in_value: false,
        };
        parser.take(0);
        parser
    }

    /// Consumes a token of `length` bytes, and the spaces and comments after it.
    fn take(&mut self, length: usize) -> &'a str {
        let (token, after) = self.rest.split_at(length);
        let mut after = after.trim_start();
        while after.starts_with("//") {
            after = after.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        let mut passed = self.rest[..self.rest.len() - after.len()].chars().peekable();
        while let Some(c) = passed.next() {
            (self.at.line, self.at.column) = match c {
                '\r' if passed.peek() == Some(&'\n') => continue,
                '\n' | '\r' => (self.at.line.saturating_add(1), 1),
                _ => (self.at.line, self.at.column.saturating_add(1)),
            };
        }
        self.rest = after;
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.take(token.len());
        }
        found
    }

    fn expected(&self, what: &str) -> Error {
        self.at.error(match self.rest.chars().next() {
            Some(found) => format!("expected {what}, found {found:?}"),
            None => format!("expected {what}, found the end of the text"),
        })
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.take(end.unwrap_or(self.rest.len()))
    }

    fn expect(&mut self, token: &str, what: &str) -> Result<(), Error> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn clause(&mut self) -> Result<Clause<'a>, Error> {
        self.counts = Counts::default();
        let (start, mut body, mut for_head) = (self.rest, Body::default(), Body::default());
        let head = self.atom(&mut for_head)?;
        let has_body = self.eat(":-");
        if has_body {
            self.conditions(&mut body)?;
        }
        let length = start.len() - self.rest.len() + 1;
        self.expect(".", if has_body { "`,` or `.`" } else { "`:-` or `.`" })?;
        // The head is computed last, so that the conditions can guard its arithmetic.
        body.constraints.extend(for_head.constraints);
        let names = head.terms.iter().filter_map(Term::variable);
        let outer: Vec<_> = names.map(|name| (name.to_owned(), name.to_owned())).collect();
        body.resolve_scopes(&outer, "");
        Ok(Clause { head, body, text: &start[..length] })
    }

    fn conditions(&mut self, body: &mut Body<'a>) -> Result<(), Error> {
        self.condition(body)?;
        while self.eat(",") {
            self.condition(body)?;
        }
        Ok(())
    }

    fn condition(&mut self, body: &mut Body<'a>) -> Result<(), Error> {
        self.counts.conditions += 1;
        if self.counts.conditions > MAX_ITEMS {
            return Err(self.at.error(format!("a rule may have at most {MAX_ITEMS} conditions")));
        }
        let negated = self.eat("!");
        let mut ahead = self.clone();
        if negated || (!ahead.word().is_empty() && ahead.eat("(")) {
            let atom = self.atom(body)?;
            body.atoms.push(Atom { negated, ..atom });
            return Ok(());
        }
        let left = self.expression(0, "a condition", body)?;
        let found = Comparator::TOKENS.into_iter().find(|(token, _)| self.eat(token));
        let (_, comparator) = found.ok_or_else(|| self.expected("`(` or a comparison"))?;
        let sides = [left, self.expression(0, OPERAND, body)?];
        body.constraints.push(Constraint::Comparison(Comparison { sides, comparator }));
        Ok(())
    }

    fn relation_name(&mut self) -> Result<Atom<'a>, Error> {
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.expected("the name of a relation"));
        }
        let (at, name) = (self.at, self.word());
        Ok(Atom { at, name, terms: Vec::new(), negated: false, shadows: false })
    }

    /// Adds an equation to `body` for each argument that is computed.
    fn atom(&mut self, body: &mut Body<'a>) -> Result<Atom<'a>, Error> {
        let mut atom = self.relation_name()?;
        self.expect("(", "`(`")?;
        while !self.eat(")") {
            if !atom.terms.is_empty() {
                self.expect(",", "`,` or `)`")?;
            }
            let at = self.at;
            if atom.terms.len() == MAX_ITEMS {
                return Err(at.error(format!("a relation may have at most {MAX_ITEMS} columns")));
            }
            atom.terms.push(match self.expression(0, OPERAND, body)? {
                Expression::Term(term) if !is_fresh(&term) => term,
                computed => self.define(computed, at, body),
            });
        }
        Ok(atom)
    }

    fn fresh_variable(&mut self, at: Position<'a>) -> Term<'a> {
        self.counts.fresh_variables += 1;
        Term { value: Value::Variable(format!("#{}", self.counts.fresh_variables)), at }
    }

    /// A new variable that equals `value`.
    fn define(
        &mut self,
        value: Expression<Term<'a>>,
        at: Position<'a>,
        body: &mut Body<'a>,
    ) -> Term<'a> {
        let variable = self.fresh_variable(at);
        body.constraints
            .push(Constraint::Comparison(Comparison::equation(variable.clone(), value)));
        variable
    }

    fn count_operator(&mut self) -> Result<(), Error> {
        self.counts.operators += 1;
        if self.counts.operators > MAX_OPERATORS {
            return Err(self
                .at
                .error(format!("a rule may have at most {MAX_OPERATORS} operators")));
        }
        Ok(())
    }

    /// Reads the operators from `level` of [`PRECEDENCE`] on, and adds any aggregates to `body`.
    fn expression(
        &mut self,
        level: usize,
        what: &str,
        body: &mut Body<'a>,
    ) -> Result<Expression<Term<'a>>, Error> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return self.operand(what, body);
        };
        let mut left = self.expression(level + 1, what, body)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator.token())) {
            self.count_operator()?;
            let right = self.expression(level + 1, OPERAND, body)?;
            left = Expression::Binary(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    fn operand(&mut self, what: &str, body: &mut Body<'a>) -> Result<Expression<Term<'a>>, Error> {
        let at = self.at;
        if self.eat("(") {
            self.count_operator()?;
            let inner = self.expression(0, OPERAND, body)?;
            return self.expect(")", "an operator or `)`").map(|()| inner);
        }
        let digits = self.rest.strip_prefix('-').unwrap_or(self.rest);
        if !digits.starts_with(|c: char| c.is_ascii_digit()) && self.eat("-") {
            self.count_operator()?;
            let zero = Expression::Term(Term { value: Value::Integer(0), at });
            let operands = Box::new([zero, self.operand(OPERAND, body)?]);
            return Ok(Expression::Binary(Operator::Subtract, operands));
        }
        match self.aggregate_start() {
            Some((aggregator, value)) => self.aggregate(aggregator, value, at, body),
            None => self.term(what),
        }
        .map(Expression::Term)
    }

    /// Reads `count :` or `sum x :`. Without the colon, such a word is an ordinary variable.
    fn aggregate_start(&mut self) -> Option<(Aggregator, Expression<Term<'a>>)> {
        let mut ahead = Self { is_in_value: true, ..self.clone() };
        let word = ahead.word();
        let mut words = Aggregator::WORDS.into_iter().filter(|_| !self.is_in_value);
        let (_, aggregator) = words.find(|(known, _)| *known == word)?;
        let value = match aggregator {
            Aggregator::Count => Expression::Term(Term { value: Value::Integer(1), at: self.at }),
            _ if ahead.rest.starts_with(':') => {
                Expression::Term(Term { value: Value::Wildcard, at: ahead.at })
            }
            _ => ahead.expression(0, OPERAND, &mut Body::default()).ok()?,
        };
        ahead.eat(":").then(|| {
            *self = Self { is_in_value: false, ..ahead };
            (aggregator, value)
        })
    }

    /// Reads what follows the colon, and returns the variable that holds the result.
    fn aggregate(
        &mut self,
        aggregator: Aggregator,
        value: Expression<Term<'a>>,
        at: Position<'a>,
        outer: &mut Body<'a>,
    ) -> Result<Term<'a>, Error> {
        self.count_operator()?;
        if let Some(Term { value: Value::Wildcard, at }) = value.as_term() {
            return Err(at.error("expected what to aggregate, as in `sum n : { size(_, n) }`"));
        }
        let mut body = Body::default();
        if self.eat("{") {
            self.conditions(&mut body)?;
            self.expect("}", "`,` or `}`")?;
        } else {
            let atom = self.atom(&mut body)?;
            body.atoms.push(atom);
        }
        let (value, result) = (self.define(value, at, &mut body), self.fresh_variable(at));
        let aggregate =
            Aggregate { aggregator, result: result.clone(), value, body, inputs: Vec::new() };
        outer.constraints.push(Constraint::Aggregate(aggregate));
        Ok(result)
    }

    fn term(&mut self, what: &str) -> Result<Term<'a>, Error> {
        let at = self.at;
        let value = match self.rest.chars().next() {
            Some('"') => Value::String(self.string()?),
            Some('0'..='9' | '-') => {
                let sign = if self.eat("-") { "-" } else { "" };
                Value::Integer(format!("{sign}{}", self.word()).parse().map_err(|_| {
                    at.error(format!("expected an integer from {} to {}", i64::MIN, i64::MAX))
                })?)
            }
            Some('a'..='z' | '_') => match self.word() {
                "_" => Value::Wildcard,
                name => Value::Variable(name.to_owned()),
            },
            Some('A'..='Z') => {
                return Err(at.error("a variable starts in lower case, and a name goes in quotes"));
            }
            _ => return Err(self.expected(what)),
        };
        Ok(Term { value, at })
    }

    /// Only `\"` and `\\` are escapes. Any other backslash stays, for globs to use.
    fn string(&mut self) -> Result<String, Error> {
        let mut text = String::new();
        let mut chars = self.rest.char_indices().skip(1).peekable();
        while let Some((offset, c)) = chars.next_if(|&(_, c)| c != '\n') {
            match c {
                '"' => {
                    self.take(offset + 1);
                    return Ok(text);
                }
                '\\' => {
                    let escaped = chars.next_if(|&(_, c)| c == '"' || c == '\\');
                    text.push(escaped.map_or('\\', |(_, c)| c));
                }
                _ => text.push(c),
            }
        }
        Err(self.at.error("this string has no closing quote"))
    }
}

const OPERAND: &str = "a variable or a constant";

/// Whether the parser made up this variable. No atom may bind the result of an aggregate.
fn is_fresh(term: &Term<'_>) -> bool {
    term.variable().is_some_and(|name| name.starts_with('#'))
}
