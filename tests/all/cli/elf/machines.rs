//! Each instruction set, and what is particular to firmware.

use super::*;

pub const TARGETS: [&str; 7] = [
    "x86_64-linux-gnu",
    "aarch64-linux-gnu",
    "armv7a-linux-gnueabihf",
    "thumbv7m-none-eabi",
    "thumbv6m-none-eabi",
    "riscv32-linux-gnu",
    "riscv64-linux-gnu",
];

#[test]
#[ignore = "needs clang, lld and LLVM"]
fn references_lines_and_sizes_are_found_on_every_machine() {
    let builds = ["-O0 -static -fno-pic", "-Oz -static -fno-pic", "-O2 -fPIE -Wl,-pie"];
    for (target, flags) in TARGETS.iter().flat_map(|target| builds.map(|flags| (target, flags))) {
        let (project, build) = (cross_built(target, flags), format!("{target} {flags}"));
        assert_names_tell_the_truth(&project, &build);

        let why = answer(&project, "why app live_deep");
        assert_eq!(symbols(&why["path"]), ["_start", "live_deep"], "{build}");
        let call = &why["path"][1]["source"];
        assert_eq!(call["line"], line_of("the inlined call"), "{build}");
        assert_eq!(call["function"], "inlined", "{build}");

        let image = &answer(&project, "top app")["image"];
        let [flash, ram] = flash_and_ram(&project, "llvm-size app");
        assert_eq!([&image["flash"], &image["ram"]], [flash, ram], "{build}");
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn a_shared_library_is_followed_through_its_linkage_tables() {
    for target in TARGETS.iter().filter(|target| target.contains("linux")) {
        let project = cross_built(target, "-O2 -fPIC -shared");
        assert_eq!(answer(&project, "why app dead_caller")["live"], true, "{target}");
        let why = answer(&project, "why app live_last_case --root live_switch");
        assert!(symbols(&why["path"]).ends_with(&["live_switch", "live_last_case"]), "{target}");
        assert_eq!(answer(&project, "why app dead_caller --root live_switch")["live"], false);
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn a_call_that_is_too_far_goes_by_way_of_its_veneer() {
    let source = "volatile int port;
        __attribute__((section(\".far\"), noinline)) void far(void) { port = 1; }
        void _start(void) { far(); for (;;) port = 0; }";
    let script = "SECTIONS { .text 0x10000 : { *(.text*) } .far 0x20000000 : AT(0x20000) { *(.far) } .bss : { *(.bss*) } }";
    for target in &TARGETS[1..5] {
        let build = format!(
            "clang --target={target} -O1 -nostdlib -static -fuse-ld=lld -T far.ld far.c -o app"
        );
        let project = built(&[("far.c", source), ("far.ld", script)], &build);
        let why = answer(&project, "why app far");
        let chain = symbols(&why["path"]);
        assert!(
            matches!(chain[..], ["_start", veneer, "far"] if veneer.contains("Thunk")),
            "{chain:?}"
        );
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn start_up_code_may_find_the_global_offset_table_from_a_label() {
    let start = ".syntax unified; .thumb; .globl _start; .type _start, %function
        _start: ldr r4, 1f; adr r3, 1f; add r4, r3; ldr r0, 2f; ldr r0, [r4, r0]; bx r0
        .p2align 2; 1: .word _GLOBAL_OFFSET_TABLE_ - 1b; 2: .word main(GOT); .size _start, . - _start";
    let build = "clang --target=armv7a-linux-gnueabihf -fPIE -pie -nostdlib -fuse-ld=lld start.s main.c -o app";
    let project = built(&[("start.s", start), ("main.c", "int main(void) { return 0; }")], build);
    assert_eq!(symbols(&answer(&project, "why app main")["path"]), ["_start", "main"]);
}

#[test]
#[ignore = "needs clang and lld"]
fn another_machine_gets_sizes_and_relocations_with_a_warning() {
    let project = cross_built("i386-linux-gnu", "-O1 -static -fno-pic");
    let run = project.run("dead app --json").ok().says("link with `--emit-relocs`");
    assert_eq!(run.json_lines()[0]["items"], serde_json::json!([]));

    let flags = "-O1 -static -fno-pic -ffunction-sections -fdata-sections -Wl,--emit-relocs";
    let project = cross_built("i386-linux-gnu", flags);
    project.run("top app").ok().says("references come from relocations");
    assert_names_tell_the_truth(&project, flags);
}

#[test]
#[ignore = "needs gcc-arm-none-eabi and newlib"]
fn a_cortex_m_image_with_newlib_is_explained() {
    let source = "#include <stdio.h>
        volatile int adc;
        int main(void) {
            printf(\"%d\\n\", (int)(adc * 0.0625));
            return fflush(stdout);
        }";
    let build = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -Os -g --specs=nano.specs --specs=nosys.specs main.c -o app";
    let project = built(&[("main.c", source)], build);
    for name in ["__aeabi_dmul", "__muldf3"] {
        let why = answer(&project, &format!("why app {name}"));
        assert_eq!(symbols(&why["path"]), ["_start", "main", "__aeabi_dmul"]);
        assert_eq!(why["path"][2]["source"]["line"], 4);
    }
    let file = &answer(&project, "why app fflush")["definition"]["source"]["file"];
    assert!(
        file.as_str().is_some_and(|it| it.ends_with("/fflush.c") && !it.contains("..")),
        "{file}"
    );
    let image = &answer(&project, "top app")["image"];
    assert_eq!([&image["flash"], &image["ram"]], flash_and_ram(&project, "arm-none-eabi-size app"));
}

#[test]
#[ignore = "needs clang and lld"]
fn a_vector_table_is_a_root_and_text_is_no_pointer() {
    // The flash starts at 0, so the end of the string, `d\n\0\0`, looks like an address.
    let source = "const char *volatile said;
        void reset(void) { said = \"count: %d\\n\"; }
        void tick(void) { said = 0; }
        __attribute__((section(\".start\"))) void (*const table[])(void) = {(void *)0x20001000, reset, tick};";
    let script = "ENTRY(reset) SECTIONS { .start 0 : { *(.start) } .text : { *(.text*) . = 0xb00; }
        .rodata : ALIGN(4) { *(.rodata*) . = ALIGN(4); } .bss 0x20000000 : { *(.bss*) }
        /DISCARD/ : { *(.ARM.exidx*) } }";
    let build = "clang --target=thumbv7m-none-eabi -Oz -nostdlib -fuse-ld=lld -T fw.ld fw.c -o app";
    let project = built(&[("fw.c", source), ("fw.ld", script)], build);
    let why = answer(&project, "why app tick");
    assert_eq!(why["path"][0]["root"], "it is the vector table");
    assert!(symbols(&answer(&project, "top app")["items"]).contains(&r#""count: %d\n""#));
}
