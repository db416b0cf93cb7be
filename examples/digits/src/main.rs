//! Spells out the digits of a number, and gives their mean.

const NAMES: [&str; 10] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

fn name(digit: usize) -> &'static str {
    NAMES[digit]
}

fn main() {
    let number = std::env::args().nth(1).unwrap_or_default();
    let digits = number.bytes().map(|byte| usize::from(byte.wrapping_sub(b'0')));
    digits.clone().for_each(|digit| println!("{}", name(digit)));
    let tenths = digits.sum::<usize>() * 10 / number.len().max(1);
    println!("mean {:.1}", tenths as f64 / 10.0);
}
