//! The ways in which the page can count sizes.

use serde::Serialize;

use crate::Unit;
use crate::explain::Size;
use crate::explain::survey::Survey;

#[derive(Serialize)]
pub struct Measure {
    name: &'static str,
    unit: Unit,
    live: u64,
    /// Of a linked program, with the bytes that are in no live symbol.
    whole: Option<u64>,
    sizes: Vec<u64>,
    growth: Vec<i128>,
    #[serde(skip)]
    pub of: fn(Size) -> u64,
}

impl Measure {
    /// The first is shown at the start.
    pub fn all(survey: &Survey) -> Vec<Self> {
        let image = survey.image.unwrap_or_default();
        let measure = |name, unit, of: fn(Size) -> u64, whole| {
            let (sizes, growth) = Default::default();
            Self { name, unit, live: of(survey.total), whole, sizes, growth, of }
        };
        let mut all = match survey.unit {
            _ if survey.total.flash.is_some() => vec![
                measure("flash", Unit::Bytes, |size| size.flash.unwrap_or(0), image.flash),
                measure("RAM", Unit::Bytes, |size| size.ram.unwrap_or(0), image.ram),
            ],
            Unit::Bytes => vec![measure("size", Unit::Bytes, Size::bytes, image.file_size)],
            unit => vec![measure("size", unit, |size| size.code, None)],
        };
        all.push(measure("data", Unit::Bytes, |size| size.data, None));
        all
    }

    /// Adds a symbol. Only a difference knows its old size.
    pub fn push(&mut self, size: Size, old: Option<Size>) {
        let now = (self.of)(size);
        self.sizes.push(now);
        self.growth.extend(old.map(|old| i128::from(now) - i128::from((self.of)(old))));
    }
}
