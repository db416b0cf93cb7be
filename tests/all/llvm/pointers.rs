//! Random C++ programs that keep functions in tables and objects, and data in fields, and reach
//! them by ways that an analysis might miss. Every function that runs prints a number of its own.

use fastrand::Rng;

const PRELUDE: &str = include_str!("prelude.cpp");

/// In a scene, `#` is a new number, `$d` a digit below four, `$(a|b)` one of the choices, `$*(a)`
/// is `a` a few times, and `CARRY(p)` is `p` after some of the prelude's `through_` functions.
/// Each scene has a namespace of its own, and defines `run`.
const SCENES: &[&str] = &[TABLE, CLASSES, CALLBACKS, EXCEPTIONS, FIELDS, START_AND_END];

const TABLE: &str = "
typedef int Method(int);
static int m0(int x) { return show(# + x); }
static int m1(int x) { return show(# + x); }
static int m2(int x) { return $(show(#)|x + #); }
static int m3(int x) { return show(# + x); }
static int m4(int x) { return show(#); }
struct Table { int size; Method *first; Method *slots[4]; const Table *parent; Method *last; };
static $(const|) Table base = {#, m$d, {m0, m1, m2, m3}, &base, m4};
static $(const|) Table tables[2] = {
  {#, m4, {m$d, m$d, m$d, m$d}, &base, [](int) { return show(#); }},
  {#, [](int) { return show(#); }, {m3, m2, m1, m0}, tables, m$d}};
struct Prefix { int size; Method *first; };
$(__attribute__((noinline))|) static int use(const Table *t) {
  int sum = 0;
  $*($(sum += t->first(1);
    |sum += t->last(2);
    |sum += t->size;
    |sum += t->slots[$d](3);
    |sum += t->slots[input + 1](4);
    |t = t->parent;
    |sum += ((const Prefix *)t)->first(5);
    |sum += (*(Method *const *)((const char *)t + 8 + 8 * $d))(6);
    |sum += (*(Method *const *)((word)t + 16 * input))(6);
    |sum += ((Method *)CARRY(t->slots[$d]))(7);
    |sum += ((Method *const *)CARRY(t->slots + 3))[-$d](8);
    |sum += t->slots[$d] == m$d;
    |sum += t->last != 0;
    |sum += !memcmp(t->slots, base.slots, 8 + 8 * $d);
    |for (Method *const *m = t->slots; m < t->slots + 2 + input; m++) sum += (*m)(9);
    |{ Table copy = *t; copy.first = m$d; sum += ((Table *)CARRY(&copy))->$(first|last)(10); }
    ))
  return sum;
}
static void run() { $*(show(use((const Table *)CARRY($(&base|tables|tables + 1|tables + input))));) }";

const CLASSES: &str = "
struct Shape {
  virtual ~Shape() { $(show(#);|) }
  virtual int area() = 0;
  virtual int sides() { return show(#); }
  virtual Shape *self() { return show(#), this; }
};
struct Named { int id = #; virtual int name() { return show(id); } virtual int rank() { return show(#); } };
struct Square : $(virtual|) Shape {
  Square();
  int area() override { return show(#); }
  int sides() override { return show(#) + $(area()|0); }
};
Square::Square() { $(sides();|) }
struct Tile : Named, Square {
  ~Tile() { $(name();|) }
  int area() override { return show(#); }
  int rank() override { return show(#) + sides(); }
  Tile *self() override { return show(#), this; }
};
$(__attribute__((noinline))|) static void use(Shape *s) {
  $*($(s->area();
    |s->sides();
    |s = s->self();
    |if (Named *n = dynamic_cast<Named *>(s)) n->$(name|rank)();
    |show(dynamic_cast<void *>(s) == s);
    |{ int (Shape::*method)() = input ? &Shape::sides : &Shape::area; (s->*method)(); }
    |{ static int (Shape::*methods[])() = {&Shape::sides, &Shape::area}; (s->*methods[input])(); }
    ))
}
static void run() {
  $*($({ Shape *s = new $(Square|Tile); use((Shape *)CARRY(s)); delete s; }
    |{ $(static|) $(Square|Tile) object; use((Shape *)CARRY((Shape *)&object)); }
    |{ Tile tile; ((Named *)CARRY((Named *)&tile))->$(name|rank)(); }
    |{ alignas(8) char room[64]; Shape *s = new (room) Tile; use((Shape *)CARRY(s)); s->~Shape(); }
    ))
}";

const CALLBACKS: &str = "
struct Kind { int (*key)(int); int (*name)(); int (*spare)(); };
static const Kind up = {[](int x) { return x; }, [] { return show(#); }, [] { return show(#); }};
static const Kind down = {[](int x) { return -x; }, [] { return show(#); }, [] { return show(#); }};
struct Item { int value; const Kind *kind; };
static int calls;
static int compare(const void *a, const void *b) {
  const Item *x = (const Item *)a, *y = (const Item *)b;
  $(calls++;|x->kind->spare();|)
  return x->kind->key(x->value) - y->kind->key(y->value);
}
static void run() {
  $(static|) Item items[] = {{#, &up}, {#, &down}, {#, (const Kind *)CARRY(&up)}, {#, &down}};
  calls = 0;
  qsort(CARRY(items), 4, sizeof(Item), (int (*)(const void *, const void *))CARRY(compare));
  $*($(show(calls > 0);
    |calls = #;
    |show(items[$d].value);
    |items[$d].kind->name();
    |{ Item key = items[$d]; ((Item *)bsearch(&key, items, 4, sizeof key, compare))->kind->name(); }
    ))
}";

const EXCEPTIONS: &str = "
struct Error { virtual ~Error() { $(show(#);|) } virtual int code() const { return show(#); } virtual int hint() const { return show(#); } };
struct Timeout : Error { int code() const override { return show(#); } int hint() const override { return show(#); } };
struct Guard { int *seen; ~Guard() { $(show(*seen);|*seen += 1;|) } };
static int stage;
static void fail(int *out) { *out = #; $(throw Timeout();|if (input) throw Error();|if (!input) throw 1;|) $(*out = #;|) }
static void (*const steps[])(int *) = {[](int *) { show(#); }, fail, [](int *out) { *out = #; }};
static void attempt(int *out) {
  $(Guard guard{out};|)
  $*($(stage = #;|fail(out);|fail(&stage);|steps[$(0|1|2|input)](out);|*out = #;|show(#);))
}
static void run() {
  int local = #;
  try {
    try { attempt(&local); local = #; stage = #; } catch ($(int|Timeout &|...)) { $(show(stage);|local++;) throw; }
  } catch (Error &error) {
    $(error.code();|((Error *)CARRY(&error))->hint();|)
  }
  $*(show($(local|stage));)
}";

const FIELDS: &str = "
struct Record { int a, b; union { long wide; int halves[2]; unsigned char bytes[8]; }; short tail[4]; };
static Record shared $(= {#, #, {#}, {#, #}}|);
static const Record defaults = {#, 0, {0x100000000 * # + #}, {#}};
static void fill(Record *r) { $*(r->$(a|b|wide|halves[1]|tail[$d]) = $(#|shared.a|r->b + 1);) }
static void peek(const Record *r) { show(r->$(a|b|halves[0]|bytes[4]|tail[input])); }
static void run() {
  Record local = $({}|defaults|shared), *block = $((Record *)calloc(1, sizeof(Record))|new Record());
  Record *alias = (Record *)CARRY($(&local|&shared|block));
  $*($*($($(local.|shared.|block->|alias->)$(a|b|wide|halves[input]|bytes[$d]|tail[$d]) = $(#|input);
    |show($(local.|shared.|defaults.|block->|alias->)$(a|b|wide >> 32|halves[1]|bytes[$d]|tail[input]));
    |fill($(&local|&shared|block|alias));
    |peek($(&local|&shared|&defaults|block));
    |memset(&$(local.|shared.|block->)b, #, $($d|8 + $d|8 * input));
    |memmove(&$(local.|shared.|block->)$(a|wide), &$(local.|shared.|defaults.)$(a|b), $(8|4 + $d|12 * input));
    |if ($(shared|defaults|local).$(a|b)) show(#);
    )))
}";

const START_AND_END: &str = "
static int state, unread;
struct Early { int value; Early() { $(value = # * input;|state = #;|unread = input;|show(#);|) } ~Early() { $(show(value);|show(state);|state++;|unread++;|) } };
static Early first, second;
__attribute__((constructor)) static void before() { $(state += #;|unread = #;|) }
__attribute__((destructor)) static void after() { $(show(state);|unread = #;|) }
static void last() { $(show(state);|state = #;|unread = #;|) }
static void run() {
  $*($(atexit(last);|unread = atexit(last);|{ static Early late; }|state = #;|show(first.value);|show(state);))
}";

pub fn program(seed: u64) -> String {
    let carriers =
        PRELUDE.lines().filter_map(|line| line.strip_prefix("CARRIER(")?.split_once(')'));
    let carriers = carriers.map(|(name, _)| name).collect();
    let mut expander = Expander { random: Rng::with_seed(seed), carriers, number: 0 };
    let (mut text, mut calls) = (PRELUDE.to_owned(), String::new());
    for index in 0..expander.random.usize(1..4) {
        let scene = SCENES[expander.random.usize(..SCENES.len())];
        text += &format!("namespace scene{index} {{{}\n}}\n", expander.expand(scene));
        calls += &format!("scene{index}::run(); ");
    }
    format!("{text}int main() {{ {calls}}}\n")
}

struct Expander {
    random: Rng,
    carriers: Vec<&'static str>,
    number: u32,
}

impl Expander {
    fn expand(&mut self, mut template: &str) -> String {
        let mut text = String::new();
        while !template.is_empty() {
            let (piece, rest) = self.first_piece(template);
            text += &piece;
            template = rest;
        }
        text
    }

    /// What the start of the template stands for, and the rest of the template.
    fn first_piece<'t>(&mut self, template: &'t str) -> (String, &'t str) {
        if let Some(rest) = template.strip_prefix("$(") {
            let (choices, rest) = choices(rest);
            let choice = choices[self.random.usize(..choices.len())];
            (self.expand(choice), rest)
        } else if let Some((body, rest)) = template.strip_prefix("$*(").map(choices) {
            let count = self.random.usize(1..4);
            ((0..count).map(|_| self.expand(body[0]) + "\n").collect(), rest)
        } else if let Some((pointer, rest)) = template.strip_prefix("CARRY(").map(choices) {
            let pointer = format!("(void *)({})", self.expand(pointer[0]));
            let count = self.random.usize(..3);
            ((0..count).fold(pointer, |pointer, _| self.carry(&pointer)), rest)
        } else if let Some(rest) = template.strip_prefix("$d") {
            (self.random.u8(..4).to_string(), rest)
        } else if let Some(rest) = template.strip_prefix('#') {
            (self.next_number().to_string(), rest)
        } else {
            (template[..1].into(), &template[1..])
        }
    }

    fn carry(&mut self, pointer: &str) -> String {
        let carrier = self.carriers[self.random.usize(..self.carriers.len())];
        format!("through_{carrier}<{}>({pointer})", self.next_number())
    }

    fn next_number(&mut self) -> u32 {
        self.number += 1;
        self.number
    }
}

/// Splits at each outermost `|`, up to the `)` that nothing opened. Also gives what follows that.
fn choices(text: &str) -> (Vec<&str>, &str) {
    let (mut choices, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b'|' | b')' if depth == 0 => {
                choices.push(&text[std::mem::replace(&mut start, at + 1)..at]);
                if byte == b')' {
                    return (choices, &text[start..]);
                }
            }
            _ => {}
        }
    }
    panic!("a bracket is never closed: {text}")
}
