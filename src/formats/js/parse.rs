//! Turns a script into a syntax tree with scopes, and finds the files that it loads.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::{self, Argument, Expression};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::{GetSpan, SourceType};

use crate::formats::script::Script;
use crate::formats::stack::with_stack;
use crate::{Error, ErrorKind};

/// oxc recurses without a limit, and a byte of text can add a level. An eighth of what
/// [`with_stack`] gives a level is enough for that, and costs only address space.
const BYTES_PER_LEVEL: usize = 8;
const MAX_LEVELS: usize = 1 << 17;

pub(super) fn with_stack_for<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    with_stack((bytes / BYTES_PER_LEVEL).clamp(256, MAX_LEVELS), work)
}

/// Hands the tree to `read`, on the current stack.
pub(super) fn parse<T>(
    script: &Script,
    read: impl FnOnce(&ast::Program<'_>, &Scoping) -> T,
) -> Result<T, Error> {
    let fail = |at, message: &str| script.error_at(at, message).of_kind(ErrorKind::Input);
    let text = str::from_utf8(&script.contents)
        .map_err(|error| fail(error.valid_up_to() as u32, "the text is not UTF-8"))?;
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let source_type = match SourceType::from_path(Path::new(&script.name)) {
        Ok(stated) if stated.is_typescript() || stated.is_module() => stated,
        Ok(stated) => stated.with_jsx(true),
        Err(_) => SourceType::unambiguous(),
    };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, text, source_type).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.iter().next() {
        let at = error.labels.iter().next().map_or(0, |label| label.offset());
        return Err(fail(at, &error.message));
    }
    let semantic = SemanticBuilder::new().build(&parsed.program).semantic;
    Ok(read(&parsed.program, semantic.scoping()))
}

/// A place where a script loads another.
pub struct Request {
    pub specifier: String,
    pub at: u32,
    pub is_require: bool,
    /// The code is ready for it to be missing, as in a `try`, or it may be no import at all.
    pub is_optional: bool,
}

/// The imports of a script whose specifiers are literals.
pub fn requests(script: &Script) -> Result<Vec<Request>, Error> {
    with_stack_for(script.contents.len(), || {
        parse(script, |program, scoping| {
            let mut finder = Finder { scoping, requests: Vec::new(), is_optional: false };
            finder.visit_program(program);
            finder.requests
        })
    })
}

pub(super) fn literal<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(string) => Some(string.value.as_str()),
        Expression::TemplateLiteral(template) => Some(template.single_quasi()?.as_str()),
        _ => None,
    }
}

/// The name of a variable, or the last name of a path.
pub(super) fn last_name<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.get_inner_expression() {
        Expression::Identifier(identifier) => Some(identifier.name.as_str()),
        Expression::SequenceExpression(sequence) => last_name(sequence.expressions.last()?),
        other => other.as_member_expression()?.static_property_name(),
    }
}

/// Bundlers rename `require`, and an ES module may call what `createRequire` gives at once.
fn may_be_require(callee: &Expression<'_>) -> bool {
    let named = match callee.get_inner_expression() {
        Expression::CallExpression(maker) => &maker.callee,
        other => other,
    };
    last_name(named).is_some_and(|name| name.to_ascii_lowercase().contains("require"))
}

/// Whether a call or `new` runs a file in another thread.
pub(super) fn starts_worker(callee: &Expression<'_>) -> bool {
    matches!(last_name(callee), Some("Worker" | "SharedWorker" | "importScripts" | "addModule"))
}

/// The specifier for `"worker.js"` or `new URL("worker.js", base)`.
pub(super) fn worker_file(argument: &Argument<'_>) -> Option<String> {
    let url = match argument.as_expression()? {
        Expression::NewExpression(new) if last_name(&new.callee) == Some("URL") => {
            literal(new.arguments.first()?.as_expression()?)?
        }
        other => literal(other)?,
    };
    Some(if url.starts_with(['.', '/']) { url.to_owned() } else { format!("./{url}") })
}

struct Finder<'s> {
    scoping: &'s Scoping,
    requests: Vec<Request>,
    is_optional: bool,
}

impl Finder<'_> {
    fn add(&mut self, specifier: &str, at: u32, is_require: bool, is_optional: bool) {
        self.requests.push(Request {
            specifier: specifier.to_owned(),
            at,
            is_require,
            is_optional,
        });
    }

    fn add_static(&mut self, source: &ast::StringLiteral<'_>, kind: ast::ImportOrExportKind) {
        if kind.is_value() {
            self.add(&source.value, source.span.start, false, false);
        }
    }

    fn add_workers(&mut self, callee: &Expression<'_>, arguments: &[Argument<'_>]) {
        for argument in arguments.iter().filter(|_| starts_worker(callee)) {
            if let Some(file) = worker_file(argument) {
                self.add(&file, argument.span().start, false, true);
            }
        }
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_import_declaration(&mut self, it: &ast::ImportDeclaration<'a>) {
        self.add_static(&it.source, it.import_kind);
    }

    fn visit_export_from_declaration(&mut self, it: &ast::ExportFromDeclaration<'a>) {
        self.add_static(&it.source, it.export_kind);
    }

    fn visit_export_all_declaration(&mut self, it: &ast::ExportAllDeclaration<'a>) {
        self.add_static(&it.source, it.export_kind);
    }

    fn visit_ts_external_module_reference(&mut self, it: &ast::TSExternalModuleReference<'a>) {
        self.add(&it.expression.value, it.expression.span.start, true, false);
    }

    fn visit_ts_external_module_declaration(&mut self, _: &ast::TSExternalModuleDeclaration<'a>) {}

    fn visit_import_expression(&mut self, it: &ast::ImportExpression<'a>) {
        if let Some(specifier) = literal(&it.source) {
            self.add(specifier, it.source.span().start, false, self.is_optional);
        }
        walk::walk_import_expression(self, it);
    }

    fn visit_new_expression(&mut self, it: &ast::NewExpression<'a>) {
        self.add_workers(&it.callee, &it.arguments);
        walk::walk_new_expression(self, it);
    }

    fn visit_call_expression(&mut self, it: &ast::CallExpression<'a>) {
        self.add_workers(&it.callee, &it.arguments);
        let name = last_name(&it.callee).unwrap_or_default();
        if let [argument] = &it.arguments[..]
            && let Some(specifier) = argument.as_expression().and_then(literal)
            && may_be_require(&it.callee)
        {
            let is_nodes = matches!(&it.callee, Expression::Identifier(callee)
                if name == "require" && !self.scoping.has_binding(callee.reference_id()));
            let is_optional = self.is_optional || !is_nodes;
            self.add(specifier, argument.span().start, true, is_optional);
        }
        let outer = self.is_optional;
        if name == "catch" {
            self.is_optional = true;
        }
        walk::walk_call_expression(self, it);
        self.is_optional = outer;
    }

    fn visit_function_body(&mut self, it: &ast::FunctionBody<'a>) {
        let first = self.requests.len();
        walk::walk_function_body(self, it);
        // Generated code asks for packages that only some hosts need, and only once it does.
        for request in &mut self.requests[first..] {
            request.is_optional |= request.is_require && !request.specifier.starts_with(['.', '/']);
        }
    }

    fn visit_try_statement(&mut self, it: &ast::TryStatement<'a>) {
        let outer = std::mem::replace(&mut self.is_optional, true);
        walk::walk_try_statement(self, it);
        self.is_optional = outer;
    }
}
