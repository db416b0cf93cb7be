//! Expressions. Each gives the variable that holds its values.

use oxc_ast::ast::{
    self, Argument, ArrayExpressionElement, BinaryOperator, ChainElement, Expression,
    MemberExpression, ObjectPropertyKind, PropertyKey, PropertyKind, UnaryOperator,
};
use oxc_ast_visit::walk;
use oxc_span::GetSpan;

use super::Lowering;
use crate::formats::js::constraints::{Accessor, Callee, Op, Place, Shape, Var};
use crate::formats::js::names::{Name, Pattern};
use crate::formats::js::parse::{last_name, starts_worker, worker_file};
use crate::formats::js::warnings;

impl Lowering<'_> {
    pub fn expression(&mut self, expression: &Expression<'_>) -> Var {
        let expression = expression.get_inner_expression();
        let outer = std::mem::replace(&mut self.at, expression.span().start);
        let var = self.evaluate(expression);
        self.at = outer;
        var
    }

    /// An expression that decides a branch or a comparison.
    pub fn test(&mut self, expression: &Expression<'_>) -> Var {
        let var = self.expression(expression);
        self.inspect(var);
        var
    }

    fn evaluate(&mut self, expression: &Expression<'_>) -> Var {
        match expression {
            Expression::BooleanLiteral(_)
            | Expression::NullLiteral(_)
            | Expression::NumericLiteral(_)
            | Expression::BigIntLiteral(_) => self.scalar,
            Expression::StringLiteral(string) => self.text(&string.value),
            Expression::TemplateLiteral(template) => self.template(template),
            Expression::Identifier(identifier) => self.identifier(identifier),
            // A lookup finds a property in all prototypes, so `this` has whatever `super` has.
            Expression::ThisExpression(_) | Expression::Super(_) => self.this(),
            Expression::NewTarget(_) => {
                let this = self.this();
                self.load_field(this, Name::CONSTRUCTOR)
            }
            Expression::ArrayExpression(array) => self.array(array),
            Expression::ObjectExpression(object) => self.object_literal(object),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::FunctionExpression(function) => self.function(function),
            Expression::ClassExpression(class) => self.class(class),
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::AwaitExpression(it) => {
                let value = self.expression(&it.argument);
                self.produce(|to| Op::Await { value, to })
            }
            Expression::YieldExpression(it) => self.yielded(it),
            Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
                self.sum(expression)
            }
            Expression::BinaryExpression(it) => {
                let (left, right) = (self.test(&it.left), self.test(&it.right));
                if it.operator == BinaryOperator::In {
                    let found = self.load(right, left);
                    self.inspect(found);
                }
                self.scalar
            }
            Expression::UnaryExpression(it) => {
                self.test(&it.argument);
                if it.operator != UnaryOperator::Typeof {
                    return self.scalar;
                }
                self.tests_for_amd |= it.argument.is_specific_id("define");
                self.unknown
            }
            Expression::UpdateExpression(it) => {
                self.update(&it.argument, self.scalar, |this, _, _| this.scalar)
            }
            Expression::LogicalExpression(it) => {
                let (left, right) = (self.test(&it.left), self.expression(&it.right));
                // The left side of `&&` is the result only if it is falsy, so it is no object.
                self.either(if it.operator.is_and() { self.scalar } else { left }, right)
            }
            Expression::ConditionalExpression(it) => {
                self.test(&it.test);
                let (yes, no) = (self.expression(&it.consequent), self.expression(&it.alternate));
                self.either(yes, no)
            }
            Expression::SequenceExpression(it) => {
                it.expressions.iter().fold(self.scalar, |_, next| self.expression(next))
            }
            Expression::CallExpression(call) => self.call_expression(call),
            Expression::NewExpression(new) => {
                self.workers(&new.callee, &new.arguments);
                let callee = Callee::New(self.expression(&new.callee));
                self.call_with(callee, &new.arguments)
            }
            Expression::TaggedTemplateExpression(it) => {
                let (callee, strings) = (self.callee(&it.tag), self.unknown);
                let values = it.quasi.expressions.iter().map(|it| self.expression(it));
                let arguments = [strings].into_iter().chain(values).collect();
                self.produce(|to| Op::Call { callee, arguments, spread: None, to })
            }
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.call_expression(call),
                ChainElement::TSNonNullExpression(it) => self.expression(&it.expression),
                member => self.member(member.to_member_expression()),
            },
            Expression::ImportExpression(import) => self.dynamic_import(import),
            _ if let Some(member) = expression.as_member_expression() => self.member(member),
            _ => {
                walk::walk_expression(self, expression);
                self.unknown
            }
        }
    }

    pub fn identifier(&mut self, identifier: &ast::IdentifierReference<'_>) -> Var {
        if let Some(symbol) = self.symbol_of(identifier) {
            return self.variable(symbol);
        }
        let file = &self.program.functions[self.open[0].id];
        match identifier.name.as_str() {
            "undefined" | "NaN" | "Infinity" => self.scalar,
            "define" if self.tests_for_amd => self.scalar,
            "module" => file.params[0],
            "exports" => file.params[1],
            "arguments" => self.arguments(),
            name => {
                let key = self.text(name);
                self.load(self.global, key)
            }
        }
    }

    pub fn member(&mut self, member: &MemberExpression<'_>) -> Var {
        let (object, key) = self.object_and_key(member);
        self.load(object, key)
    }

    pub fn object_and_key(&mut self, member: &MemberExpression<'_>) -> (Var, Var) {
        let object = self.expression(member.object());
        let key = match member {
            MemberExpression::ComputedMemberExpression(it) => self.computed_key(&it.expression),
            MemberExpression::StaticMemberExpression(it) => self.text(&it.property.name),
            MemberExpression::PrivateFieldExpression(it) => self.private_key(&it.field),
        };
        (object, key)
    }

    pub fn property_key(&mut self, key: &PropertyKey<'_>) -> Var {
        match key {
            PropertyKey::StaticIdentifier(name) => self.text(&name.name),
            PropertyKey::PrivateIdentifier(name) => self.private_key(name),
            computed => self.computed_key(computed.to_expression()),
        }
    }

    fn private_key(&mut self, name: &ast::PrivateIdentifier<'_>) -> Var {
        self.text(&format!("#{}", name.name))
    }

    fn computed_key(&mut self, key: &Expression<'_>) -> Var {
        if let Expression::NumericLiteral(number) = key {
            return self.text(&number.value.to_string());
        }
        let var = self.expression(key);
        self.note_key(var);
        var
    }

    /// Notes that a property may be named after this variable.
    fn note_key(&mut self, var: Var) {
        let Place::Local(owner, _) = self.program.places[var] else { return };
        let function = &mut self.program.functions[owner];
        function.key_param =
            function.key_param.or(function.params.iter().position(|&param| param == var));
    }

    fn template(&mut self, template: &ast::TemplateLiteral<'_>) -> Var {
        let mut parts = Vec::new();
        for (position, quasi) in template.quasis.iter().enumerate() {
            parts.push(self.text(&quasi.value.cooked.unwrap_or(quasi.value.raw)));
            parts.extend(template.expressions.get(position).map(|it| self.expression(it)));
        }
        self.concat(&parts)
    }

    /// A whole chain of `+` at once, since generated code has very long ones.
    fn sum(&mut self, mut left: &Expression<'_>) -> Var {
        let mut terms = Vec::new();
        while let Expression::BinaryExpression(sum) = left
            && sum.operator == BinaryOperator::Addition
        {
            terms.push(&sum.right);
            left = &sum.left;
        }
        terms.push(left);
        let parts: Vec<_> = terms.into_iter().rev().map(|term| self.expression(term)).collect();
        self.concat(&parts)
    }

    pub fn concat(&mut self, parts: &[Var]) -> Var {
        let is_text = |var: &&Var| self.text_of(**var).is_some();
        let start = parts.iter().take_while(is_text).count();
        let end = parts.len() - parts[start..].iter().rev().take_while(is_text).count();
        let [prefix, suffix] = [&parts[..start], &parts[end..]].map(|affix| {
            let names = affix.iter().filter_map(|&var| self.text_of(var));
            let text: String = names.map(|name| &self.program.names[name]).collect();
            self.program.names.intern(&text)
        });
        let (affixes, operands) = (Pattern { prefix, suffix }, &parts[start..end]);
        if operands.is_empty() {
            return self.named(prefix);
        } else if parts.iter().all(|&part| part == self.scalar) {
            return self.scalar;
        }
        let (to, is_exact) = (self.temporary(), operands.len() == 1);
        for &operand in operands {
            if is_exact {
                self.note_key(operand);
            }
            self.emit(Op::Concat { operand, affixes, is_exact, to });
        }
        to
    }

    fn array(&mut self, array: &ast::ArrayExpression<'_>) -> Var {
        let (list, mut last) = (self.object(Shape::List), None);
        for element in &array.elements {
            let value = match element {
                ArrayExpressionElement::SpreadElement(spread) => self.elements(&spread.argument),
                ArrayExpressionElement::Elision(_) => self.scalar,
                other => self.expression(other.to_expression()),
            };
            if last.replace(value) != Some(value) {
                self.store_field(list, Name::INDEX, value);
            }
        }
        list
    }

    pub fn elements(&mut self, iterable: &Expression<'_>) -> Var {
        let iterable = self.expression(iterable);
        self.load_field(iterable, Name::INDEX)
    }

    fn object_literal(&mut self, literal: &ast::ObjectExpression<'_>) -> Var {
        let object = self.object(Shape::Plain);
        for property in &literal.properties {
            self.at = property.span().start;
            match property {
                ObjectPropertyKind::SpreadProperty(spread) => {
                    let from = self.expression(&spread.argument);
                    self.emit(Op::Spread { object, from });
                }
                ObjectPropertyKind::ObjectProperty(property) => {
                    let key = self.property_key(&property.key);
                    let value = self.expression_named(&property.value, self.text_of(key));
                    let accessor = match property.kind {
                        PropertyKind::Init => None,
                        PropertyKind::Get => Some(Accessor::Get),
                        PropertyKind::Set => Some(Accessor::Set),
                    };
                    self.emit(accessor.map_or(Op::Store { object, key, value }, |accessor| {
                        Op::Define { object, key, accessor, function: value, is_own: true }
                    }));
                }
            }
        }
        object
    }

    fn callee(&mut self, callee: &Expression<'_>) -> Callee {
        let member = match callee.get_inner_expression() {
            Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
            other => other.as_member_expression(),
        };
        match member.map(|member| self.object_and_key(member)) {
            Some((object, key)) => Callee::Method { object, key },
            None => Callee::Function { function: self.expression(callee), this: None },
        }
    }

    fn call_expression(&mut self, call: &ast::CallExpression<'_>) -> Var {
        if call.callee.is_super() {
            let function = self.open.iter().rev().find_map(|open| open.superclass);
            let (function, this) = (function.unwrap_or(self.unknown), self.this());
            let callee = Callee::Function { function, this: Some(this) };
            let made = self.call_with(callee, &call.arguments);
            // That constructor may give another object, which takes the place of this one.
            self.copy(made, this);
            self.returns(made);
            return this;
        }
        self.workers(&call.callee, &call.arguments);
        if let Expression::Identifier(callee) = &call.callee
            && callee.name == "eval"
            && self.symbol_of(callee).is_none()
        {
            self.warn(warnings::EVAL);
            self.escape_variables();
        }
        let callee = self.callee(&call.callee);
        // In a chain of calls over several lines, each has the line of its own name.
        if let Expression::StaticMemberExpression(member) = &call.callee {
            self.at = member.property.span.start;
        }
        self.call_with(callee, &call.arguments)
    }

    fn call_with(&mut self, callee: Callee, given: &[Argument<'_>]) -> Var {
        let (mut arguments, mut spread) = (Vec::with_capacity(given.len()), None);
        for argument in given {
            let value = match argument {
                Argument::SpreadElement(it) => self.elements(&it.argument),
                other => self.expression(other.to_expression()),
            };
            match spread {
                Some(earlier) => spread = Some(self.either(earlier, value)),
                None if argument.is_spread() => spread = Some(value),
                None => arguments.push(value),
            }
        }
        self.produce(|to| Op::Call { callee, arguments: arguments.into(), spread, to })
    }

    fn workers(&mut self, callee: &Expression<'_>, arguments: &[Argument<'_>]) {
        if !starts_worker(callee) {
            return;
        }
        let files = if last_name(callee) == Some("importScripts") { arguments.len() } else { 1 };
        for argument in arguments.iter().take(files) {
            match worker_file(argument) {
                Some(file) => _ = self.import(&file),
                None => self.warn(warnings::COMPUTED_WORKER),
            }
        }
    }
}
