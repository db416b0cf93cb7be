//! Arithmetic, comparisons and aggregate functions over signed integers of 64 bits.

/// A numbered variable or constant of a rule.
pub(super) type Slot = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Rounds towards zero.
    Divide,
    Remainder,
}

/// Why a computation has no result.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Undefined {
    #[error("{0} {1} {2} overflows 64 bits")]
    Overflow(i64, &'static str, i64),
    #[error("{0} is divided by zero")]
    DivisionByZero(i64),
    #[error("the sum {0} overflows 64 bits")]
    Sum(i128),
}

impl Operator {
    pub fn token(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    fn apply(self, left: i64, right: i64) -> Result<i64, Undefined> {
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            _ if right == 0 => return Err(Undefined::DivisionByZero(left)),
            Self::Divide => left.checked_div(right),
            Self::Remainder => Some(left.wrapping_rem(right)),
        };
        result.ok_or_else(|| Undefined::Overflow(left, self.token(), right))
    }
}

/// `T` is a term as written, or a [`Slot`].
#[derive(Clone, Debug)]
pub(super) enum Expression<T> {
    Term(T),
    Binary(Operator, Box<[Self; 2]>),
}

impl<T> Expression<T> {
    pub fn as_term(&self) -> Option<&T> {
        match self {
            Self::Term(term) => Some(term),
            Self::Binary(..) => None,
        }
    }

    /// From left to right.
    pub fn terms(&self) -> Vec<&T> {
        match self {
            Self::Term(term) => vec![term],
            Self::Binary(_, operands) => operands.iter().flat_map(Self::terms).collect(),
        }
    }

    pub fn map<'a, U>(&'a self, convert: &mut impl FnMut(&'a T) -> U) -> Expression<U> {
        match self {
            Self::Term(term) => Expression::Term(convert(term)),
            Self::Binary(operator, operands) => Expression::Binary(
                *operator,
                Box::new(operands.each_ref().map(|it| it.map(convert))),
            ),
        }
    }

    pub fn evaluate(&self, value_of: &impl Fn(&T) -> i64) -> Result<i64, Undefined> {
        match self {
            Self::Term(term) => Ok(value_of(term)),
            Self::Binary(operator, operands) => {
                operator.apply(operands[0].evaluate(value_of)?, operands[1].evaluate(value_of)?)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparator {
    /// No token comes after one of its prefixes.
    pub const TOKENS: [(&str, Self); 6] = [
        ("=", Self::Equal),
        ("!=", Self::NotEqual),
        ("<=", Self::AtMost),
        ("<", Self::Less),
        (">=", Self::AtLeast),
        (">", Self::Greater),
    ];

    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Comparison<T> {
    pub sides: [Expression<T>; 2],
    pub comparator: Comparator,
}

impl<T> Comparison<T> {
    pub fn equation(left: T, right: Expression<T>) -> Self {
        Self { sides: [Expression::Term(left), right], comparator: Comparator::Equal }
    }

    pub fn terms(&self) -> impl Iterator<Item = &T> {
        self.sides.iter().flat_map(Expression::terms)
    }

    pub fn has_arithmetic(&self) -> bool {
        self.sides.iter().any(|side| side.as_term().is_none())
    }

    /// The two terms of a plain `=` or `!=`, which may be of any type. All else compares integers.
    pub fn as_equality(&self) -> Option<[&T; 2]> {
        let is_equality = matches!(self.comparator, Comparator::Equal | Comparator::NotEqual);
        is_equality.then_some([self.sides[0].as_term()?, self.sides[1].as_term()?])
    }

    /// The ways to read it as giving a value to a term.
    pub fn assignments(&self) -> impl Iterator<Item = (&T, &Expression<T>)> {
        let [left, right] = &self.sides;
        let readings = [(left, right), (right, left)].into_iter();
        readings
            .filter(|_| self.comparator == Comparator::Equal)
            .filter_map(|(target, value)| Some((target.as_term()?, value)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aggregator {
    Count,
    Sum,
    Min,
    Max,
}

impl Aggregator {
    pub const WORDS: [(&str, Self); 4] =
        [("count", Self::Count), ("sum", Self::Sum), ("min", Self::Min), ("max", Self::Max)];

    /// `None` for the least or greatest of nothing. To count is to add up ones.
    pub fn of(self, values: impl Iterator<Item = i64>) -> Result<Option<i64>, Undefined> {
        match self {
            Self::Min => Ok(values.min()),
            Self::Max => Ok(values.max()),
            Self::Count | Self::Sum => {
                // A wider total makes overflow independent of the order of the values.
                let total: i128 = values.map(i128::from).sum();
                total.try_into().map(Some).map_err(|_| Undefined::Sum(total))
            }
        }
    }
}
