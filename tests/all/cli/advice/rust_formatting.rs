//! A program without `std`. Each `--cfg` adds what one piece of advice is about.
#![no_std]
#![no_main]
#![allow(unexpected_cfgs, dead_code)]

use core::fmt::{self, Write};
use core::hint::black_box;

#[link(name = "c")]
unsafe extern "C" {
    safe fn putchar(byte: i32) -> i32;
    safe fn abort() -> !;
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| _ = putchar(byte.into()));
        Ok(())
    }
}

#[derive(Debug)]
struct Reading {
    name: &'static str,
    samples: [u16; 4],
    unit: Option<char>,
}

#[panic_handler]
fn panic(_info: &core::panic::PanicInfo) -> ! {
    #[cfg(rust_panic)]
    let _ = writeln!(Console, "{_info}");
    abort()
}

#[unsafe(no_mangle)]
extern "C" fn main(count: i32) -> i32 {
    let reading = black_box(Reading { name: "tank", samples: [1, 2, 3, 4], unit: Some('l') });
    #[cfg(prints)]
    let _ = writeln!(Console, "{} {count}", reading.name);
    #[cfg(rust_float)]
    let _ = writeln!(Console, "{:.1}", count as f32 / 10.0); // cause of rust_float
    #[cfg(rust_debug)]
    let _ = writeln!(Console, "{reading:?}"); // cause of rust_debug
    reading.samples[count as usize].into() // cause of rust_panic
}

#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}
