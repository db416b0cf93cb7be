//! Spells out the digits of its arguments.

const NAMES: [&str; 10] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

fn name(digit: u8) -> &'static str {
    NAMES[usize::from(digit.wrapping_sub(b'0'))]
}

fn main() {
    for argument in std::env::args().skip(1) {
        for digit in argument.bytes() {
            println!("{}", name(digit));
        }
    }
}
