//! From a syntax tree to constraints.
//!
//! oxc's visitor walks the statements. Whatever has no case here, such as JSX, is still walked, and
//! the expressions inside it escape.

mod expressions;
mod functions;
mod modules;
mod patterns;
mod statements;

use oxc_ast::ast;
use oxc_ast_visit::Visit;
use oxc_semantic::{ScopeId, Scoping, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::{
    Callee, Constraint, File, FileId, Function, FunctionId, FunctionKind, ModuleSyntax, Op, Place,
    Program, Shape, TopLevel, Var,
};
use super::names::Name;
use crate::formats::script::Script;

pub fn lower(program: &mut Program, script: &Script, tree: &ast::Program<'_>, scoping: &Scoping) {
    let mut constant = |place| program.places.push(place);
    let (scalar, unknown) = (constant(Place::Scalar), constant(Place::Unknown));
    let mut lowering = Lowering {
        file: program.files.next_idx(),
        global: constant(Place::GlobalObject),
        scalar,
        unknown,
        program,
        scoping,
        open: Vec::new(),
        owners: FxHashMap::default(),
        variables: FxHashMap::default(),
        texts: FxHashMap::default(),
        function_symbols: FxHashSet::default(),
        assigned_name: None,
        at: 0,
        tests_for_amd: false,
    };
    let function = lowering.open_function(FunctionKind::File, None, Some(tree.scope_id()));
    let (module, exports) = (lowering.param(), lowering.param());
    let mut variables: Vec<_> = scoping.get_bindings(tree.scope_id()).values().copied().collect();
    variables.sort_unstable();
    for &symbol in &variables {
        let var = lowering.variable(symbol);
        match scoping.symbol_name(symbol) {
            "module" => lowering.copy(module, var),
            "exports" => lowering.copy(exports, var),
            _ => {}
        }
    }
    lowering.visit_statements(&tree.body);
    lowering.close_function();

    let is_free = |name| scoping.root_unresolved_references().keys().any(|it| it.as_str() == name);
    let syntax = if tree.source_type.is_module() {
        ModuleSyntax::Es
    } else if ["module", "exports", "require"].into_iter().any(is_free) {
        ModuleSyntax::CommonJs
    } else {
        ModuleSyntax::None
    };
    let top_level = variables.into_iter().map(|symbol| TopLevel {
        name: lowering.program.names.intern(scoping.symbol_name(symbol)),
        var: lowering.variables[&symbol],
        is_function: lowering.function_symbols.contains(&symbol),
    });
    let top_level = top_level.collect();
    let Lowering { texts, .. } = lowering;
    let names_bindgen = texts.keys().any(|&name| super::is_bindgen_name(&program.names[name]));
    let script = script.clone();
    program.files.push(File { script, function, syntax, top_level, names_bindgen });
}

/// A function that is being lowered.
struct Open {
    id: FunctionId,
    scope: Option<ScopeId>,
    /// Where `return` sends its value.
    returned: Option<Var>,
    generator: Option<Var>,
    /// What `this` is in the static parts of a class, while those are lowered.
    static_this: Option<Var>,
    /// In a constructor, what its class extends.
    superclass: Option<Var>,
}

struct Lowering<'p> {
    program: &'p mut Program,
    scoping: &'p Scoping,
    file: FileId,
    /// From the file to the innermost function.
    open: Vec<Open>,
    /// The function that each of these scopes opens.
    owners: FxHashMap<ScopeId, FunctionId>,
    variables: FxHashMap<SymbolId, Var>,
    texts: FxHashMap<Name, Var>,
    /// The variables that are declared as a function or a class.
    function_symbols: FxHashSet<SymbolId>,
    /// The name for the function that starts at this offset, if it has none of its own.
    assigned_name: Option<(u32, Name)>,
    scalar: Var,
    unknown: Var,
    global: Var,
    /// The offset that new constraints get.
    at: u32,
    /// There was a `typeof define`, so the file also works without AMD.
    tests_for_amd: bool,
}

impl Lowering<'_> {
    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("the file's own function is open")
    }

    fn current(&mut self) -> &mut Function {
        let id = self.innermost().id;
        &mut self.program.functions[id]
    }

    fn emit(&mut self, op: Op) {
        let at = self.at;
        self.current().constraints.push(Constraint { at, op });
    }

    fn local_of(&mut self, function: FunctionId) -> Var {
        let locals = &mut self.program.functions[function].locals;
        *locals += 1;
        self.program.places.push(Place::Local(function, *locals - 1))
    }

    fn temporary(&mut self) -> Var {
        let function = self.innermost().id;
        self.local_of(function)
    }

    /// Emits an operation that has a result.
    fn produce(&mut self, op: impl FnOnce(Var) -> Op) -> Var {
        let to = self.temporary();
        self.emit(op(to));
        to
    }

    fn variable(&mut self, symbol: SymbolId) -> Var {
        if let Some(&var) = self.variables.get(&symbol) {
            return var;
        }
        let mut scopes = self.scoping.scope_ancestors(self.scoping.symbol_scope_id(symbol));
        let owner = scopes.find_map(|scope| self.owners.get(&scope).copied());
        let var = self.local_of(owner.unwrap_or(self.open[0].id));
        self.variables.insert(symbol, var);
        var
    }

    fn named(&mut self, name: Name) -> Var {
        *self.texts.entry(name).or_insert_with(|| self.program.places.push(Place::Text(name)))
    }

    fn text(&mut self, text: &str) -> Var {
        let name = self.program.names.intern(text);
        self.named(name)
    }

    fn text_of(&self, var: Var) -> Option<Name> {
        if let Place::Text(name) = self.program.places[var] { Some(name) } else { None }
    }

    fn copy(&mut self, from: Var, to: Var) {
        self.emit(Op::Copy { from, to });
    }

    fn either(&mut self, first: Var, second: Var) -> Var {
        if first == second {
            return first;
        }
        let to = self.produce(|to| Op::Copy { from: first, to });
        self.copy(second, to);
        to
    }

    fn object(&mut self, shape: Shape) -> Var {
        self.produce(|to| Op::Object(shape, to))
    }

    fn load(&mut self, object: Var, key: Var) -> Var {
        self.produce(|to| Op::Load { object, key, to })
    }

    fn load_field(&mut self, object: Var, name: Name) -> Var {
        let key = self.named(name);
        self.load(object, key)
    }

    fn store_field(&mut self, object: Var, name: Name, value: Var) {
        let key = self.named(name);
        self.emit(Op::Store { object, key, value });
    }

    fn call(&mut self, function: Var, arguments: &[Var]) -> Var {
        let callee = Callee::Function { function, this: None };
        self.produce(|to| Op::Call { callee, arguments: arguments.into(), spread: None, to })
    }

    fn is_local(&self, var: Var) -> bool {
        matches!(self.program.places[var], Place::Local(..))
    }

    fn inspect(&mut self, var: Var) {
        if self.is_local(var) {
            self.emit(Op::Inspect(var));
        }
    }

    fn escape(&mut self, var: Var) {
        self.emit(Op::Escape(var));
    }

    fn warn(&mut self, message: &'static str) {
        self.emit(Op::Warn(message));
    }

    /// For code that can name any variable in scope. A block's variables count as its function's.
    fn escape_variables(&mut self) {
        let open: FxHashSet<_> = self.open.iter().filter_map(|open| open.scope).collect();
        let scoping = self.scoping;
        for symbol in scoping.symbol_ids() {
            let mut scopes = scoping.scope_ancestors(scoping.symbol_scope_id(symbol));
            let is_owner = |scope: &ScopeId| {
                self.owners.contains_key(scope) || scoping.scope_flags(*scope).is_function()
            };
            if scopes.find(is_owner).is_some_and(|scope| open.contains(&scope)) {
                let var = self.variable(symbol);
                self.escape(var);
            }
        }
        self.escape(self.global);
    }
}
