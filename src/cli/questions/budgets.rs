//! The limits on size that `whylive check` takes.

use std::path::PathBuf;
use std::slice;
use std::str::FromStr;

use serde::Serialize;

use super::Measure;
use super::diff::Figure;
use crate::cli::Shared;
use crate::explain::{Budget, Difference, Overrun};
use crate::{Error, Explainer};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("growth").multiple(true).requires("baseline"))]
pub struct Budgets {
    /// Fail if native code takes more flash; K and M are 1,024 and 1,048,576
    #[arg(long, value_name = "BYTES", value_parser = bytes, group = "policy")]
    max_flash: Option<u64>,
    /// Fail if native code takes more RAM
    #[arg(long, value_name = "BYTES", value_parser = bytes, group = "policy")]
    max_ram: Option<u64>,
    /// Fail if a WebAssembly module is larger, with all its sections
    #[arg(long, value_name = "BYTES", value_parser = bytes, group = "policy")]
    max_file_size: Option<u64>,
    /// The earlier version to measure growth from
    #[arg(long, value_name = "INPUT", requires = "growth", conflicts_with = "sizes")]
    baseline: Option<PathBuf>,
    /// Fail if the flash, the WebAssembly file or the live operations have grown by more: 512, 2K or 1.5%
    #[arg(long, value_name = "AMOUNT", groups = ["policy", "growth"])]
    max_growth: Option<Allowance>,
    /// Fail if the RAM has grown by more
    #[arg(long, value_name = "AMOUNT", groups = ["policy", "growth"])]
    max_ram_growth: Option<Allowance>,
}

#[derive(Clone, Copy)]
enum Allowance {
    Amount(u64),
    Percent(f64),
}

impl FromStr for Allowance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some(number) = text.strip_suffix('%') else { return bytes(text).map(Self::Amount) };
        let percent = number.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
        percent.map(Self::Percent).ok_or("expected a percentage, such as 1.5%")
    }
}

/// As a linker script writes a size.
fn bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let scales = [("k", 1 << 10), ("kib", 1 << 10), ("m", 1 << 20), ("mib", 1 << 20)];
    let scaled = scales.iter().find_map(|&(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (digits, scale) = scaled.map_or((&*text, 1), |(digits, scale)| (digits.trim(), scale));
    let number = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    (number.ok().and_then(|number| number.checked_mul(scale)))
        .ok_or("expected a whole number, such as 4096, 0x1000, 64K or 1M")
}

/// How a program compares with its baseline.
#[derive(Serialize)]
pub struct Growth {
    pub overgrown: Vec<Overgrowth>,
    pub difference: Difference,
}

#[derive(Serialize)]
pub struct Overgrowth {
    option: &'static str,
    #[serde(skip)]
    figure: String,
    limit: u64,
    growth: u64,
}

impl Overgrowth {
    pub fn describe(&self) -> String {
        let Self { option, figure, limit, growth } = self;
        format!("{figure}: grown by {growth}, which is {} over {option}", growth - limit)
    }
}

pub fn describe(&Overrun { budget, limit, size }: &Overrun) -> String {
    let (what, option) = match budget {
        Budget::Flash => ("flash", "--max-flash"),
        Budget::Ram => ("RAM", "--max-ram"),
        Budget::FileSize => ("file", "--max-file-size"),
    };
    format!("the {what} is {size} bytes, {} over {option}", size - limit)
}

impl Budgets {
    pub fn limits(&self) -> Vec<(Budget, u64)> {
        let all = [
            (Budget::Flash, self.max_flash),
            (Budget::Ram, self.max_ram),
            (Budget::FileSize, self.max_file_size),
        ];
        all.into_iter().filter_map(|(budget, limit)| Some((budget, limit?))).collect()
    }

    /// `None` without a baseline.
    pub fn growth(
        &self,
        program: &Explainer<'_>,
        shared: &Shared,
    ) -> Result<Option<Growth>, Error> {
        let Some(baseline) = &self.baseline else { return Ok(None) };
        let baseline = shared.load(slice::from_ref(baseline))?;
        let difference = program.diff_from(&Measure::default().explainer(&baseline)?)?;
        if self.max_ram_growth.is_some() && difference.new.ram.is_none() {
            return Err(Error::new("--max-ram-growth needs native code: give the linked programs"));
        }
        let allowances =
            [("--max-growth", self.max_growth), ("--max-ram-growth", self.max_ram_growth)];
        let overgrown = Figure::all(&difference).into_iter().zip(allowances);
        let overgrown =
            overgrown.filter_map(|(Figure { name, old, new, .. }, (option, allowance))| {
                let limit = match allowance? {
                    Allowance::Amount(amount) => amount,
                    Allowance::Percent(percent) => (old as f64 * percent / 100.0) as u64,
                };
                let growth = new.saturating_sub(old);
                (growth > limit).then_some(Overgrowth { option, figure: name, limit, growth })
            });
        Ok(Some(Growth { overgrown: overgrown.collect(), difference }))
    }
}
