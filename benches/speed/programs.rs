//! Generated LLVM IR of any size.

const OBSERVE: &str = "declare void @observe(i32)\n";

fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Functions that all lie on one cycle of calls. The upper half is entered by one call alone.
pub struct CallGraph {
    pub callees: Vec<Vec<usize>>,
}

impl CallGraph {
    pub fn new(functions: usize) -> Self {
        let (mut random, half) = (fastrand::Rng::with_seed(1), functions / 2);
        let callees = |function: usize| {
            let (first, own) = (function / half * half, function % half);
            let children = [2 * own + 1, 2 * own + 2].into_iter().filter(|&child| child < half);
            let mut callees: Vec<_> = children.map(|child| first + child).collect();
            callees.extend([first + random.usize(..half), random.usize(..half)]);
            callees.extend((function == 0).then_some(half));
            callees
        };
        Self { callees: (0..2 * half).map(callees).collect() }
    }

    pub fn function(&self, function: usize) -> String {
        let linkage = if function == 0 { "" } else { "internal " };
        let work =
            lines(12, |step| format!("  %v{} = mul i32 %v{step}, {}\n", step + 1, 2 * step + 3));
        let calls = lines(self.callees[function].len(), |call| {
            format!("  call void @f{}(i32 %v10)\n", self.callees[function][call])
        });
        format!(
            "define {linkage}void @f{function}(i32 %v0) {{\n{work}{calls}  call void @observe(i32 %v10)\n  ret void\n}}\n"
        )
    }

    pub fn text(&self) -> String {
        OBSERVE.to_owned() + &lines(self.callees.len(), |function| self.function(function))
    }
}

pub fn call_graph(functions: usize) -> String {
    CallGraph::new(functions).text()
}

fn main_with(body: &str) -> String {
    format!("{OBSERVE}define i32 @main(i32 %v0) {{\nentry:\n{body}}}\n")
}

/// `body` says what a function does with the number of the next one.
fn chain(functions: usize, body: impl Fn(usize) -> String, last: &str) -> String {
    let define =
        |n, body: &str| format!("define internal i32 @f{n}(i32 %x) {{\nentry:\n{body}}}\n");
    main_with(
        "  %r = call i32 @f0(i32 %v0)\n  %c = icmp eq i32 %r, 0\n  %z = zext i1 %c to i32\n  ret i32 %z\n",
    ) + &lines(functions, |n| define(n, &body(n + 1)))
        + &define(functions, last)
}

pub fn ring(functions: usize) -> String {
    let call = |next| format!("  %r = call i32 @f{next}(i32 %x)\n  ret i32 %r\n");
    chain(functions, call, &format!("  call void @observe(i32 %x)\n{}", call(0)))
}

/// Each is constant and pure only because the next one's result decides a branch.
pub fn constant_chain(functions: usize) -> String {
    let body = |next| {
        format!(
            "  %r = call i32 @f{next}(i32 %x)\n  %bad = icmp slt i32 %r, 0\n  br i1 %bad, label %report, label %fine\n\
             report:\n  call void @observe(i32 %x)\n  ret i32 %x\nfine:\n  %s = add i32 %r, 1\n  ret i32 %s\n"
        )
    };
    chain(functions, body, "  ret i32 0\n")
}

pub fn pure_chain(functions: usize) -> String {
    chain(
        functions,
        |next| format!("  %r = call i32 @f{next}(i32 %x)\n  %s = mul i32 %x, 3\n  ret i32 %s\n"),
        "  ret i32 %x\n",
    )
}

pub fn long_function(operations: usize) -> String {
    let step = |n| format!("  %dead{n} = add i32 %v{n}, 7\n  %v{} = mul i32 %v{n}, 3\n", n + 1);
    main_with(&(lines(operations / 2, step) + &format!("  ret i32 %v{}\n", operations / 2)))
}

pub fn switch(cases: usize) -> String {
    let labels = lines(cases, |n| format!("    i32 {n}, label %case{n}\n"));
    let blocks = lines(cases, |n| format!("case{n}:\n  br label %join\n"));
    let arms = lines(cases, |n| format!(", [ {}, %case{n} ]", n % 7));
    main_with(&format!(
        "  switch i32 %v0, label %join [\n{labels}  ]\n{blocks}join:\n  %r = phi i32 [ 0, %entry ]{arms}\n  ret i32 %r\n"
    ))
}

pub fn loop_nest(depth: usize) -> String {
    let heads = lines(depth, |n| {
        format!("head{n}:\n  call void @observe(i32 {n})\n  br label %head{}\n", n + 1)
    });
    let tails = lines(depth, |n| {
        format!(
            "tail{n}:\n  %i{n} = load i32, ptr %count\n  %j{n} = add i32 %i{n}, 1\n  store i32 %j{n}, ptr %count\n  \
             %more{n} = icmp slt i32 %j{n}, {n}\n  br i1 %more{n}, label %head{}, label %tail{}\n",
            depth - 1 - n,
            n + 1
        )
    });
    main_with(&format!(
        "  %count = alloca i32\n  store i32 %v0, ptr %count\n  br label %head0\n{heads}head{depth}:\n  br label %tail0\n{tails}tail{depth}:\n  ret i32 0\n"
    ))
}

pub fn irreducible(blocks: usize) -> String {
    let mut random = fastrand::Rng::with_seed(2);
    let block = |n| {
        let effect =
            if n % 3 == 0 { format!("  call void @observe(i32 {n})\n") } else { String::new() };
        format!(
            "b{n}:\n{effect}  %c{n} = icmp eq i32 %v0, {n}\n  br i1 %c{n}, label %b{}, label %b{}\n",
            random.usize(..blocks),
            n + 1
        )
    };
    main_with(&format!("  br label %b0\n{}b{blocks}:\n  ret i32 0\n", lines(blocks, block)))
}

/// Each local is set at the start, perhaps set again in a block of its own, and read at the end.
pub fn many_locals(locals: usize) -> String {
    let made = lines(locals, |n| format!("  %l{n} = alloca i32\n  store i32 0, ptr %l{n}\n"));
    let set = lines(locals, |n| {
        format!(
            "b{n}:\n  %c{n} = icmp eq i32 %v0, {n}\n  br i1 %c{n}, label %set{n}, label %b{0}\nset{n}:\n  store i32 1, ptr %l{n}\n  br label %b{0}\n",
            n + 1
        )
    });
    let read = lines(locals / 2, |n| {
        format!("  %r{n} = load i32, ptr %l{}\n  call void @observe(i32 %r{n})\n", 2 * n)
    });
    main_with(&format!("{made}  br label %b0\n{set}b{locals}:\n{read}  ret i32 0\n"))
}

/// Each local holds the address of the one before it, so each load is known only after the last.
pub fn pointer_chain(locals: usize) -> String {
    let made =
        lines(locals, |n| format!("  %l{0} = alloca ptr\n  store ptr %l{n}, ptr %l{0}\n", n + 1));
    let read = lines(locals, |n| format!("  %p{} = load ptr, ptr %p{n}\n", n + 1));
    main_with(&format!(
        "  %l0 = alloca i32\n  store i32 %v0, ptr %l0\n{made}{}  %r = load i32, ptr %p{locals}\n  ret i32 %r\n",
        read.replacen("%p0", &format!("%l{locals}"), 1)
    ))
}
