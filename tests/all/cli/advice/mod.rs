//! Each piece of advice is followed, and the rebuilt program is about as much smaller as it said.

use std::path::Path;

use serde_json::Value;

use super::Project;

const FIRMWARE: &str = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -Os -g --specs=nano.specs \
    --specs=nosys.specs -Wl,--gc-sections -o program";
const HOST: &str = "g++ -Os -g -ffunction-sections -fdata-sections -Wl,--gc-sections -o program";
const RUST: &str = "rustc --edition 2024 -g -Copt-level=s -Clto -Ccodegen-units=1 -Cpanic=abort \
    -Crelocation-model=static -o program";
const WASM: &str = "clang --target=wasm32 -Os -nostdlib -Wl,--no-entry -Wl,--export=add -o program";

fn with_source(name: &str) -> Project {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/all/cli/advice");
    Project::new(&[(name, &std::fs::read_to_string(folder.join(name)).unwrap())])
}

/// Runs a command that makes `program`, and gives its size and the advice on it.
fn build(project: &Project, command: &str) -> (u64, Vec<Value>) {
    project.shell(command).ok();
    let bytes = std::fs::read(project.path("program")).unwrap();
    let size = if bytes.starts_with(b"\0asm") {
        bytes.len() as u64
    } else {
        let table = project.shell("llvm-size program").ok().stdout;
        let figures = table.lines().nth(1).unwrap().split_whitespace();
        figures.take(2).map(|bytes| bytes.parse::<u64>().unwrap()).sum()
    };
    let advice = project.run("advise program --json").ok().json_lines().remove(0);
    (size, advice["items"].as_array().unwrap().clone())
}

/// Gives the source lines that the advice blames.
#[track_caller]
fn follow(project: &Project, topic: &str, before: &str, after: &str) -> Vec<u64> {
    let ((old, advice), (new, left)) = (build(project, before), build(project, after));
    let item = advice.iter().find(|item| item["topic"] == topic).expect("the advice is given");
    assert!(left.iter().all(|item| item["topic"] != topic), "{left:?}");
    let part = |key: &str| item["price"][key].as_u64();
    let price = part("flash").unwrap_or(part("size").unwrap() + part("data_size").unwrap());
    let saving = old.saturating_sub(new);
    println!("{topic}: a price of {price} bytes, and a saving of {saving}");
    assert!(10 * saving.abs_diff(price) <= 3 * price, "{topic}: {price} against {saving}");
    let causes = item["causes"].as_array().unwrap().iter();
    causes.filter_map(|cause| cause["source"]["line"].as_u64()).collect()
}

/// The source marks the line that the advice must blame.
#[track_caller]
fn follow_flags(topic: &str, source: &str, compiler: &str, before: &str, after: &str) {
    let (project, command) = (with_source(source), |flags| format!("{compiler} {source} {flags}"));
    let lines = follow(&project, topic, &command(before), &command(after));
    let is_cause =
        |line: &str| line.ends_with("// cause") || line.ends_with(&format!("cause of {topic}"));
    let cause = project.read(source).lines().position(is_cause).unwrap() as u64 + 1;
    assert!(lines.contains(&cause), "{topic}: line {cause} is not among {lines:?}");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, newlib and LLVM"]
fn software_arithmetic_and_assertions_go_from_firmware() {
    for topic in ["soft_double", "soft_float", "division64"] {
        follow_flags(topic, &format!("{topic}.c"), FIRMWARE, "", "-DFOLLOW");
    }
    follow_flags("asserts", "asserts.c", FIRMWARE, "", "-DNDEBUG");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, newlib and LLVM"]
fn printf_loses_its_floats_unless_a_format_needs_them() {
    follow_flags("printf_float", "printf_float.c", FIRMWARE, "-u _printf_float", "");
    let needed = format!("{FIRMWARE} printf_float.c -u _printf_float -DNEEDED");
    let (_, advice) = build(&with_source("printf_float.c"), &needed);
    assert!(advice.iter().all(|item| item["topic"] != "printf_float"));
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, newlib and LLVM"]
fn code_that_shares_a_section_is_found_in_the_program_and_in_its_object() {
    follow_flags("shared_section", "shared_section.c", FIRMWARE, "", "-ffunction-sections");
    let project = with_source("shared_section.c");
    let freed = |flags: &str| {
        project.shell(&format!("{FIRMWARE} -c shared_section.c {flags} -o a.o")).ok();
        let advice = project.run("advise a.o --root main --json").ok().json_lines().remove(0);
        advice["items"][0]["freed"].as_array().map_or(0, Vec::len)
    };
    assert_eq!([freed(""), freed("-ffunction-sections")], [4, 0]);
}

#[test]
#[ignore = "needs g++ and LLVM"]
fn an_unread_global_and_the_copies_of_a_template_go() {
    // Unwind tables belong to no symbol, so no price has them.
    let compiler = format!("{HOST} -fno-exceptions -fno-asynchronous-unwind-tables");
    follow_flags("generic_copies", "generic_copies.cpp", &compiler, "", "-DFOLLOW");
    let compiler = format!("{compiler} -static-libstdc++ -no-pie");
    follow_flags("unread_global", "unread_global.cpp", &compiler, "", "-DFOLLOW");
}

#[test]
#[ignore = "needs clang and lld"]
fn an_export_and_an_exported_table_go_from_webassembly() {
    let (project, plain) = (with_source("exports.c"), format!("{WASM} exports.c"));
    follow(&project, "large_export", &format!("{plain} -Wl,--export=self_test"), &plain);
    let with_table = format!("{plain} -Wl,--export=handle -Wl,--export-table");
    let pruned = format!(
        "{with_table} && whylive prune program --drop-root '*_table' -o small && mv small program"
    );
    follow(&project, "exported_table", &with_table, &pruned);
}

#[test]
#[ignore = "needs LLVM, and builds with fat LTO"]
fn rusts_formatting_goes_piece_by_piece() {
    for (topic, rest) in
        [("rust_float", "--cfg prints"), ("rust_debug", "--cfg prints"), ("rust_panic", "")]
    {
        follow_flags(topic, "rust_formatting.rs", RUST, &format!("{rest} --cfg {topic}"), rest);
    }
}

#[test]
#[ignore = "needs LLVM and the source of Rust's library, which it builds"]
fn rusts_backtrace_printer_goes_with_its_feature() {
    let manifest = "[package]\nname = 'hello'\nedition = '2024'\n\
        [profile.release]\nlto = true\nopt-level = 's'\ncodegen-units = 1\n";
    let project = Project::new(&[
        ("Cargo.toml", manifest),
        ("src/main.rs", "fn main() { println!(\"hi\"); }"),
    ]);
    let copy = "cp target/release/hello program";
    // `RUST_LIBRARY` names the source where rustup has not installed it.
    let rebuilt = format!(
        "[ -z \"$RUST_LIBRARY\" ] || export __CARGO_TESTS_ONLY_SRC_ROOT=\"$RUST_LIBRARY\"
        RUSTC_BOOTSTRAP=1 cargo build --release -Zbuild-std -Zbuild-std-features=; {copy}"
    );
    follow(&project, "rust_backtrace", &format!("cargo build --release; {copy}"), &rebuilt);
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn the_examples_find_the_stack_and_the_layers_of_firmware() {
    let project = Project::with_examples();
    project.write("stack.dl", include_str!("../../../../rules/examples/stack.dl"));
    project.write("layers.dl", include_str!("../../../../rules/examples/layers.dl"));
    project.write("deep.c", "\
        void bare(void) { __asm__(\"\"); }\n\
        __attribute__((noinline)) int leaf(int n) { volatile char a[200]; a[n] = 1; return a[0]; }\n\
        __attribute__((noinline)) int small(int n) { volatile char a[40]; a[n] = 1; return leaf(n) + a[0]; }\n\
        __attribute__((noinline)) int again(volatile int *n) { return *n ? again(n + 1) + again(n + 2) : 0; }\n\
        __attribute__((noinline)) int grows(int n) { volatile char a[n]; a[0] = 1; return a[0]; }\n\
        void (*volatile hook)(void) = bare; volatile int v;\n\
        void Plain_Handler(void) { v = leaf(v) + small(v); }\n\
        void Odd_Handler(void) { hook(); v = again(&v) + grows(v); }\n");
    project
        .shell(
            "clang --target=thumbv7m-none-eabi -Os -fstack-size-section -fstack-usage -c deep.c
        ld.lld deep.o -e Plain_Handler -o deep",
        )
        .ok();
    let frame = |name: &str| -> u32 {
        let usage = project.read("deep.su");
        let line = usage.lines().find(|line| line.contains(&format!(":{name}\t"))).unwrap();
        line.split('\t').nth(1).unwrap().parse().unwrap()
    };
    let query = |relation| {
        project.run(&format!("query deep {relation} --rules stack.dl --root *_Handler")).ok().stdout
    };
    let worst = frame("Plain_Handler") + frame("small") + frame("leaf");
    assert!(query("stack").contains(&format!("Plain_Handler\t{worst}\n")), "{}", query("stack"));
    assert_eq!(
        query("unbounded"),
        "Odd_Handler\tindirect call\tOdd_Handler\nOdd_Handler\trecursion\tagain\nOdd_Handler\tunknown frame\tgrows\n"
    );

    let check =
        "check examples/sensor-fw/build/fw.elf --rules layers.dl --deny-relation calls_upwards";
    project.shell("make -s -C examples/sensor-fw").ok();
    project.run(check).ok();
    let uart = project.read("examples/sensor-fw/hal/uart.c");
    let upwards = uart.replace(
        "void hal_uart_irq(void) {",
        "void board_wait(void); void hal_uart_irq(void) { board_wait();",
    );
    let line = upwards.lines().position(|line| line.contains("board_wait")).unwrap() + 1;
    project.write("examples/sensor-fw/hal/uart.c", upwards);
    project.shell("make -s -C examples/sensor-fw").ok();
    assert!(project.run(check).exits(1).stdout.contains(&format!("hal/uart.c:{line}")));
    let sarif = project.run(&format!("{check} --sarif")).exits(1).json_lines().remove(0);
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "relation/calls_upwards");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], line);
}
