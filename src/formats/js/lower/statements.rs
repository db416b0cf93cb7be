//! Statements. Their order and their conditions do not matter, only what they evaluate.

use oxc_ast::ast::{self, Declaration, Expression, ForStatementLeft, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{ScopeId, SymbolId};
use oxc_span::GetSpan;

use super::Lowering;
use crate::formats::js::constraints::{FunctionKind, Op, Shape, Var};
use crate::formats::js::warnings;

impl<'a> Visit<'a> for Lowering<'_> {
    fn visit_expression(&mut self, it: &Expression<'a>) {
        let value = self.expression(it);
        self.escape(value);
    }

    /// The tag of a JSX element.
    fn visit_identifier_reference(&mut self, it: &ast::IdentifierReference<'a>) {
        let value = self.identifier(it);
        self.escape(value);
    }

    fn visit_this_expression(&mut self, _: &ast::ThisExpression) {
        let value = self.this();
        self.escape(value);
    }

    fn visit_ts_type(&mut self, _: &ast::TSType<'a>) {}

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        self.at = statement.span().start;
        match statement {
            Statement::ExpressionStatement(it) => _ = self.expression(&it.expression),
            Statement::IfStatement(it) => {
                self.test(&it.test);
                self.visit_statement(&it.consequent);
                it.alternate.iter().for_each(|it| self.visit_statement(it));
            }
            Statement::WhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            Statement::DoWhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            Statement::ForStatement(it) => {
                if let Some(ast::ForStatementInit::VariableDeclaration(declaration)) = &it.init {
                    self.variables_of(declaration);
                }
                for step in it.init.iter().filter_map(|it| it.as_expression()).chain(&it.update) {
                    self.expression(step);
                }
                self.repeat(it.test.as_ref(), &it.body);
            }
            Statement::ForInStatement(it) => {
                let object = self.expression(&it.right);
                let keys = self.produce(|to| Op::Keys { object, to });
                self.for_each(keys, &it.left, &it.body, it.scope_id());
            }
            Statement::ForOfStatement(it) => {
                let mut value = self.elements(&it.right);
                if it.r#await {
                    value = self.produce(|to| Op::Await { value, to });
                }
                self.for_each(value, &it.left, &it.body, it.scope_id());
            }
            Statement::SwitchStatement(it) => {
                self.test(&it.discriminant);
                for case in &it.cases {
                    case.test.iter().for_each(|test| _ = self.test(test));
                    self.visit_statements(&case.consequent);
                }
            }
            Statement::ReturnStatement(it) => {
                let value = it.argument.as_ref().map_or(self.scalar, |it| self.expression(it));
                self.returns(value);
            }
            Statement::WithStatement(it) => {
                self.warn(warnings::WITH);
                self.escape_variables();
                walk::walk_with_statement(self, it);
            }
            _ if let Some(it) = statement.as_module_declaration() => self.module_declaration(it),
            // What is thrown escapes here, so what is caught is the host's.
            _ => walk::walk_statement(self, statement),
        }
    }

    fn visit_catch_parameter(&mut self, it: &ast::CatchParameter<'a>) {
        self.bind(&it.pattern, self.unknown);
    }

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        match declaration {
            _ if declaration.declare() => {}
            Declaration::VariableDeclaration(it) => self.variables_of(it),
            Declaration::FunctionDeclaration(it) => {
                self.function_symbols.extend(it.id.as_ref().map(|id| id.symbol_id()));
                self.function(it);
            }
            Declaration::ClassDeclaration(it) => {
                self.function_symbols.extend(it.id.as_ref().map(|id| id.symbol_id()));
                self.class(it);
            }
            Declaration::TSEnumDeclaration(it) => {
                let (var, object) = (self.variable(it.id.symbol_id()), self.object(Shape::Plain));
                self.copy(object, var);
                self.escape(object);
                let values = it.body.members.iter().filter_map(|it| it.initializer.as_ref());
                values.for_each(|value| self.visit_expression(value));
            }
            Declaration::TSNamespaceDeclaration(it) => _ = self.namespace(it),
            Declaration::TSImportEqualsDeclaration(it) => self.import_equals(it),
            _ => {}
        }
    }
}

impl Lowering<'_> {
    fn variables_of(&mut self, declaration: &ast::VariableDeclaration<'_>) {
        for declarator in &declaration.declarations {
            let Some(init) = &declarator.init else { continue };
            let identifier = declarator.id.get_binding_identifier();
            if init.is_function() || matches!(init, Expression::ClassExpression(_)) {
                self.function_symbols.extend(identifier.map(|it| it.symbol_id()));
            }
            let name = identifier.map(|it| self.program.names.intern(&it.name));
            let value = self.expression_named(init, name);
            self.bind(&declarator.id, value);
        }
    }

    fn repeat(&mut self, test: Option<&Expression<'_>>, body: &Statement<'_>) {
        test.into_iter().for_each(|test| _ = self.test(test));
        self.visit_statement(body);
    }

    /// The body becomes a function, so that the solver can take each name of a property by itself.
    fn for_each(
        &mut self,
        values: Var,
        left: &ForStatementLeft<'_>,
        body: &Statement<'_>,
        scope: ScopeId,
    ) {
        let outer = self.outer_loop_variable(left, body).map(|it| (it, self.variable(it)));
        let name = self.current().name;
        self.open_function(FunctionKind::LoopBody, name, Some(scope));
        let value = self.param();
        self.current().key_param = Some(0);
        match left {
            ForStatementLeft::VariableDeclaration(it) => {
                it.declarations.iter().for_each(|it| self.bind(&it.id, value));
            }
            target => self.assign(target.to_assignment_target(), value),
        }
        self.variables.extend(outer.map(|(symbol, _)| (symbol, value)));
        self.visit_statement(body);
        self.variables.extend(outer);
        let body = self.closure();
        self.call(body, &[values]);
    }

    /// A loop's variable that outlives the loop, if the body sees only the current value in it.
    fn outer_loop_variable(
        &self,
        left: &ForStatementLeft<'_>,
        body: &Statement<'_>,
    ) -> Option<SymbolId> {
        let symbol = match left {
            ForStatementLeft::VariableDeclaration(it) if it.kind.is_var() => {
                it.declarations.first()?.id.get_binding_identifier()?.symbol_id()
            }
            ForStatementLeft::AssignmentTargetIdentifier(it) => self.symbol_of(it)?,
            _ => return None,
        };
        let mut search = Interference { lowering: self, symbol, depth: 0, is_found: false };
        search.visit_statement(body);
        (!search.is_found).then_some(symbol)
    }
}

/// Looks for a write to a variable, or a function that captures it.
struct Interference<'l, 'p> {
    lowering: &'l Lowering<'p>,
    symbol: SymbolId,
    depth: u32,
    is_found: bool,
}

impl<'a> Visit<'a> for Interference<'_, '_> {
    fn visit_expression(&mut self, it: &Expression<'a>) {
        let nests = u32::from(it.is_function() || matches!(it, Expression::ClassExpression(_)));
        self.depth += nests;
        walk::walk_expression(self, it);
        self.depth -= nests;
    }

    fn visit_declaration(&mut self, it: &Declaration<'a>) {
        let nests = u32::from(!matches!(it, Declaration::VariableDeclaration(_)));
        self.depth += nests;
        walk::walk_declaration(self, it);
        self.depth -= nests;
    }

    fn visit_identifier_reference(&mut self, it: &ast::IdentifierReference<'a>) {
        let reference = self.lowering.scoping.get_reference(it.reference_id());
        self.is_found |=
            reference.symbol_id() == Some(self.symbol) && (self.depth > 0 || reference.is_write());
    }

    fn visit_binding_identifier(&mut self, it: &ast::BindingIdentifier<'a>) {
        self.is_found |= it.symbol_id.get() == Some(self.symbol);
    }
}
