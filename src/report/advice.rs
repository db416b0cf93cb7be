//! The advice, as the page is given it.

use serde::Serialize;

use super::measures::Measure;
use super::tables::{Place, Tables, shown};
use crate::explain::{self, Cause};

#[derive(Serialize)]
pub struct Saving {
    title: String,
    subject: String,
    change: String,
    prices: Vec<u64>,
    causes: Vec<(u32, Option<u32>, Place)>,
}

impl Saving {
    pub fn new(saving: &explain::Saving, measures: &[Measure], tables: &mut Tables) -> Self {
        let cause = |it: &Cause| (it.nodes.0, it.nodes.1, tables.place(&it.location));
        Self {
            title: shown(&saving.title),
            subject: shown(&saving.subject),
            change: shown(&saving.change),
            prices: measures.iter().map(|measure| (measure.of)(saving.price)).collect(),
            causes: saving.causes.iter().map(cause).collect(),
        }
    }
}
