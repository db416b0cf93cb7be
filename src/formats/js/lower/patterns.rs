//! Assignments, declarations and destructuring.

use oxc_ast::ast::{
    self, AssignmentOperator, AssignmentTarget, AssignmentTargetMaybeDefault,
    AssignmentTargetProperty, BindingPattern, Expression, MemberExpression, SimpleAssignmentTarget,
};
use oxc_semantic::SymbolId;

use super::Lowering;
use crate::formats::js::constraints::{Op, Shape, Var};
use crate::formats::js::names::Name;
use crate::formats::js::parse::literal;

/// What an assignment writes to.
#[derive(Clone, Copy)]
enum Target {
    Variable(Var),
    Property { object: Var, key: Var },
}

impl Lowering<'_> {
    /// `None` for a global, also one that TypeScript's `declare` only describes.
    pub fn symbol_of(&self, identifier: &ast::IdentifierReference<'_>) -> Option<SymbolId> {
        let symbol = self.scoping.get_reference(identifier.reference_id()).symbol_id();
        symbol.filter(|&symbol| !self.scoping.symbol_flags(symbol).is_ambient())
    }

    pub fn assignment(&mut self, assignment: &ast::AssignmentExpression<'_>) -> Var {
        let ast::AssignmentExpression { operator, left, right, .. } = assignment;
        let simple = left.as_simple_assignment_target();
        if let Some(left) = simple.filter(|_| *operator != AssignmentOperator::Assign) {
            let right = self.expression(right);
            return self.update(left, right, |this, old, right| match operator {
                AssignmentOperator::Addition => this.concat(&[old, right]),
                _ if operator.is_logical() => this.either(old, right),
                _ => this.scalar,
            });
        }
        if let Some(copied) = self.copy_by_key(left, right) {
            return copied;
        }
        let name = match left.as_member_expression() {
            Some(member) => member.static_property_name(),
            None => left.get_identifier_name(),
        };
        let name = name.map(|name| self.program.names.intern(name));
        if let Some(name) = name.filter(|_| left.is_member_expression()) {
            self.note_alias(name, right);
        }
        let value = self.expression_named(right, name);
        self.assign(left, value);
        value
    }

    /// `a[key] = b[key]` leaves each property under its own name, whatever the key is.
    fn copy_by_key(&mut self, left: &AssignmentTarget<'_>, right: &Expression<'_>) -> Option<Var> {
        let AssignmentTarget::ComputedMemberExpression(to) = left else { return None };
        let Expression::ComputedMemberExpression(from) = right else { return None };
        if !from.expression.is_specific_id(&to.expression.get_identifier_reference()?.name) {
            return None;
        }
        let (object, source) = (self.expression(&to.object), self.expression(&from.object));
        self.emit(Op::Spread { object, from: source });
        let key = self.expression(&from.expression);
        Some(self.load(source, key))
    }

    /// Emscripten writes `Module._open = exports.K`, or `Module._open = wrap("K")`.
    fn note_alias(&mut self, property: Name, mut value: &Expression<'_>) {
        while let Expression::AssignmentExpression(inner) = value {
            value = &inner.right;
        }
        let export = match value {
            Expression::CallExpression(call) => {
                call.arguments.first().and_then(|it| literal(it.as_expression()?))
            }
            other => other.as_member_expression().and_then(MemberExpression::static_property_name),
        };
        if let Some(export) = export.filter(|_| self.program.names[property].starts_with('_')) {
            let export = self.program.names.intern(export);
            self.program.aliases.push((export, property));
        }
    }

    /// Reads a target, and writes what `combine` makes of that and `operand`.
    pub fn update(
        &mut self,
        target: &SimpleAssignmentTarget<'_>,
        operand: Var,
        combine: impl FnOnce(&mut Self, Var, Var) -> Var,
    ) -> Var {
        let target = self.target(target);
        let old = match target {
            Target::Variable(var) => var,
            Target::Property { object, key } => self.load(object, key),
        };
        self.inspect(old);
        let new = combine(self, old, operand);
        self.write(target, new);
        new
    }

    fn target(&mut self, target: &SimpleAssignmentTarget<'_>) -> Target {
        let inner = target.get_expression().map(Expression::get_inner_expression);
        let member = inner.map_or(target.as_member_expression(), Expression::as_member_expression);
        match (target, inner, member) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(identifier), ..)
            | (_, Some(Expression::Identifier(identifier)), _) => self.named_target(identifier),
            (.., Some(member)) => {
                let (object, key) = self.object_and_key(member);
                Target::Property { object, key }
            }
            _ => Target::Property { object: self.unknown, key: self.unknown },
        }
    }

    fn named_target(&mut self, identifier: &ast::IdentifierReference<'_>) -> Target {
        match self.symbol_of(identifier) {
            Some(symbol) => Target::Variable(self.variable(symbol)),
            None if ["module", "exports", "arguments"].contains(&identifier.name.as_str()) => {
                Target::Variable(self.identifier(identifier))
            }
            None => Target::Property { object: self.global, key: self.text(&identifier.name) },
        }
    }

    fn write(&mut self, target: Target, value: Var) {
        match target {
            Target::Variable(var) => self.copy(value, var),
            Target::Property { object, key } => self.emit(Op::Store { object, key, value }),
        }
    }

    pub fn assign(&mut self, target: &AssignmentTarget<'_>, value: Var) {
        match target {
            AssignmentTarget::ArrayAssignmentTarget(array) => {
                for (position, element) in array.elements.iter().enumerate() {
                    let Some(element) = element else { continue };
                    let part = self.element(value, position);
                    self.assign_or_default(element, part);
                }
                if let Some(rest) = &array.rest {
                    let part = self.other_elements(value);
                    self.assign(&rest.target, part);
                }
            }
            AssignmentTarget::ObjectAssignmentTarget(object) => {
                object.properties.iter().for_each(|it| self.assign_property(it, value));
                if let Some(rest) = &object.rest {
                    let part = self.other_properties(value);
                    self.assign(&rest.target, part);
                }
            }
            simple => {
                let target = self.target(simple.to_simple_assignment_target());
                self.write(target, value);
            }
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty<'_>, object: Var) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                let key = self.text(&it.binding.name);
                let part = self.load(object, key);
                let part = self.or_default(part, it.init.as_ref());
                let target = self.named_target(&it.binding);
                self.write(target, part);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                let key = self.property_key(&it.name);
                let part = self.load(object, key);
                self.assign_or_default(&it.binding, part);
            }
        }
    }

    fn assign_or_default(&mut self, target: &AssignmentTargetMaybeDefault<'_>, value: Var) {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
                let value = self.or_default(value, Some(&it.init));
                self.assign(&it.binding, value);
            }
            plain => self.assign(plain.to_assignment_target(), value),
        }
    }

    pub fn or_default(&mut self, value: Var, default: Option<&Expression<'_>>) -> Var {
        let Some(default) = default.map(|it| self.expression(it)) else { return value };
        self.inspect(value);
        self.either(value, default)
    }

    pub fn bind(&mut self, pattern: &BindingPattern<'_>, value: Var) {
        match pattern {
            BindingPattern::BindingIdentifier(identifier) => {
                let var = self.variable(identifier.symbol_id());
                self.copy(value, var);
            }
            BindingPattern::AssignmentPattern(it) => {
                let value = self.or_default(value, Some(&it.right));
                self.bind(&it.left, value);
            }
            BindingPattern::ArrayPattern(array) => {
                for (position, element) in array.elements.iter().enumerate() {
                    let Some(element) = element else { continue };
                    let part = self.element(value, position);
                    self.bind(element, part);
                }
                if let Some(rest) = &array.rest {
                    let part = self.other_elements(value);
                    self.bind(&rest.argument, part);
                }
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    self.at = property.span.start;
                    let key = self.property_key(&property.key);
                    let part = self.load(value, key);
                    self.bind(&property.value, part);
                }
                if let Some(rest) = &object.rest {
                    let part = self.other_properties(value);
                    self.bind(&rest.argument, part);
                }
            }
        }
    }

    fn element(&mut self, list: Var, position: usize) -> Var {
        self.load_field(list, *[Name::FIRST, Name::SECOND].get(position).unwrap_or(&Name::INDEX))
    }

    fn other_elements(&mut self, list: Var) -> Var {
        let (rest, elements) = (self.object(Shape::List), self.load_field(list, Name::INDEX));
        self.store_field(rest, Name::INDEX, elements);
        rest
    }

    fn other_properties(&mut self, from: Var) -> Var {
        let object = self.object(Shape::Plain);
        self.emit(Op::Spread { object, from });
        object
    }
}
