//! Functions and classes.
//!
//! All instances of a class are one object with its prototype, so a method sees all their fields.

use oxc_ast::ast::{self, ArrowFunctionBody, ClassElement, Expression, MethodDefinitionKind};
use oxc_ast_visit::Visit;
use oxc_semantic::ScopeId;
use oxc_span::GetSpan;

use super::{Lowering, Open};
use crate::formats::js::constraints::{
    Accessor, Callee, Function, FunctionId, FunctionKind, Op, Shape, Var,
};
use crate::formats::js::names::Name;

impl Lowering<'_> {
    pub fn open_function(
        &mut self,
        kind: FunctionKind,
        name: Option<Name>,
        scope: Option<ScopeId>,
    ) -> FunctionId {
        let id = self.program.functions.push(Function {
            file: self.file,
            kind,
            name,
            at: self.at,
            params: Vec::new(),
            key_param: None,
            rest: None,
            arguments: None,
            this: None,
            result: None,
            is_strict: scope.is_none_or(|it| self.scoping.scope_flags(it).is_strict_mode()),
            locals: 0,
            constraints: Vec::new(),
            size: 0,
        });
        self.owners.extend(scope.map(|scope| (scope, id)));
        let (returned, generator, static_this, superclass) = Default::default();
        self.open.push(Open { id, scope, returned, generator, static_this, superclass });
        id
    }

    pub fn close_function(&mut self) -> FunctionId {
        let function = self.current();
        function.size += function.constraints.len();
        let (size, at, id) = (function.size, function.at, self.innermost().id);
        self.open.pop();
        if let Some(outer) = self.open.last() {
            self.program.functions[outer.id].size += size;
        }
        self.at = at;
        id
    }

    /// Ends the innermost function, and gives it as a value.
    pub fn closure(&mut self) -> Var {
        let id = self.close_function();
        self.produce(|to| Op::Closure(id, to))
    }

    pub fn param(&mut self) -> Var {
        let var = self.temporary();
        self.current().params.push(var);
        var
    }

    /// An expression that is assigned to something of this name.
    pub fn expression_named(&mut self, expression: &Expression<'_>, name: Option<Name>) -> Var {
        let at = expression.get_inner_expression().span().start;
        self.assigned_name = name.map(|name| (at, name));
        self.expression(expression)
    }

    fn name_for(&mut self, own: Option<&ast::BindingIdentifier<'_>>) -> Option<Name> {
        let assigned = self.assigned_name.take().filter(|&(at, _)| at == self.at);
        own.map(|own| self.program.names.intern(&own.name)).or(assigned.map(|(_, name)| name))
    }

    /// The innermost function that `fits`, or else the file.
    fn enclosing(&self, fits: impl Fn(&Open, FunctionKind) -> bool) -> &Open {
        let mut open = self.open.iter().rev();
        open.find(|it| fits(it, self.program.functions[it.id].kind)).unwrap_or(&self.open[0])
    }

    pub fn this(&mut self) -> Var {
        let &Open { id, static_this, .. } =
            self.enclosing(|open, kind| open.static_this.is_some() || kind == FunctionKind::Plain);
        static_this.or(self.program.functions[id].this).unwrap_or_else(|| {
            let var = self.local_of(id);
            *self.program.functions[id].this.insert(var)
        })
    }

    pub fn arguments(&mut self) -> Var {
        let id = self.enclosing(|_, kind| kind == FunctionKind::Plain).id;
        self.program.functions[id].arguments.unwrap_or_else(|| {
            let var = self.local_of(id);
            *self.program.functions[id].arguments.insert(var)
        })
    }

    pub fn returns(&mut self, value: Var) {
        if let Some(returned) = self.enclosing(|_, kind| kind != FunctionKind::LoopBody).returned {
            self.copy(value, returned);
        }
    }

    pub fn yielded(&mut self, expression: &ast::YieldExpression<'_>) -> Var {
        let generator = self.enclosing(|_, kind| kind != FunctionKind::LoopBody).generator;
        let generator = generator.unwrap_or(self.unknown);
        let value = expression.argument.as_ref().map_or(self.scalar, |it| self.expression(it));
        let sent = self.load_field(generator, Name::SENT);
        if !expression.delegate {
            self.returns(value);
            return sent;
        }
        self.store_field(value, Name::SENT, sent);
        let elements = self.load_field(value, Name::INDEX);
        self.returns(elements);
        elements
    }

    fn parameters(&mut self, params: &ast::FormalParameters<'_>) {
        // All come first, since a default value may use an earlier one as a key.
        for param in &params.items {
            let var = match param.pattern.get_binding_identifier() {
                Some(identifier) => self.variable(identifier.symbol_id()),
                None => self.temporary(),
            };
            self.current().params.push(var);
        }
        // It may take apart the pairs of `Object.entries`.
        if params.items.first().is_some_and(|it| it.pattern.is_array_pattern()) {
            self.current().key_param = Some(0);
        }
        for (position, param) in params.items.iter().enumerate() {
            let var = self.current().params[position];
            let value = self.or_default(var, param.initializer.as_deref());
            if value != var || !param.pattern.is_binding_identifier() {
                self.bind(&param.pattern, value);
            }
            let name = param.pattern.get_identifier_name().filter(|_| param.has_modifier());
            if let Some(name) = name {
                let (object, key) = (self.this(), self.text(&name));
                self.emit(Op::Store { object, key, value: var });
            }
        }
        if let Some(rest) = &params.rest {
            let var = self.temporary();
            self.current().rest = Some(var);
            self.bind(&rest.rest.argument, var);
        }
    }

    fn results(&mut self, is_async: bool, is_generator: bool) {
        let returned = self.temporary();
        let value = match is_async {
            true => self.produce(|to| Op::Await { value: returned, to }),
            false => returned,
        };
        let result = if is_async || is_generator {
            let (shape, field) = match is_generator {
                true => (Shape::List, Name::INDEX),
                false => (Shape::Promise, Name::RESULT),
            };
            let object = self.object(shape);
            self.store_field(object, field, value);
            object
        } else {
            value
        };
        self.current().result = Some(result);
        let open = self.innermost();
        (open.returned, open.generator) = (Some(returned), is_generator.then_some(result));
    }

    pub fn arrow(&mut self, arrow: &ast::ArrowFunctionExpression<'_>) -> Var {
        let name = self.name_for(None);
        self.open_function(FunctionKind::Arrow, name, Some(arrow.scope_id()));
        self.parameters(&arrow.params);
        self.results(arrow.r#async, false);
        match &arrow.body {
            ArrowFunctionBody::FunctionBody(body) => self.visit_statements(&body.statements),
            expression => {
                let value = self.expression(expression.to_expression());
                self.returns(value);
            }
        }
        self.closure()
    }

    pub fn function(&mut self, function: &ast::Function<'_>) -> Var {
        self.at = function.span.start;
        let name = self.name_for(function.id.as_ref());
        // An expression's own name is bound in its scope, which is no function's yet.
        let own = function.id.as_ref().map(|id| self.variable(id.symbol_id()));
        self.open_function(FunctionKind::Plain, name, Some(function.scope_id()));
        self.function_body(function);
        let closure = self.closure();
        own.into_iter().for_each(|own| self.copy(closure, own));
        closure
    }

    fn function_body(&mut self, function: &ast::Function<'_>) {
        self.parameters(&function.params);
        self.results(function.r#async, function.generator);
        function.body.iter().for_each(|body| self.visit_statements(&body.statements));
    }

    pub fn class(&mut self, class: &ast::Class<'_>) -> Var {
        self.at = class.span.start;
        let name = self.name_for(class.id.as_ref());
        let superclass = class.heritage.as_ref().map(|it| self.expression(&it.expression));
        let constructor = self.constructor(class, name, superclass);
        if let Some(id) = &class.id {
            let var = self.variable(id.symbol_id());
            self.copy(constructor, var);
        }
        let prototype = self.load_field(constructor, Name::PROTOTYPE);
        if let Some(superclass) = superclass {
            let inherited = self.load_field(superclass, Name::PROTOTYPE);
            self.store_field(prototype, Name::PARENT, inherited);
            self.store_field(constructor, Name::PARENT, superclass);
        }
        let outer = self.innermost().static_this.replace(constructor);
        for element in &class.body.body {
            self.at = element.span().start;
            let object = if element.r#static() { constructor } else { prototype };
            match element {
                ClassElement::StaticBlock(block) => self.visit_statements(&block.body),
                ClassElement::MethodDefinition(method) => self.method(method, name, object),
                _ if element.r#static() => self.field(element, constructor),
                _ => {}
            }
        }
        self.innermost().static_this = outer;
        self.decorators(class, constructor);
        constructor
    }

    fn constructor(&mut self, class: &ast::Class<'_>, name: Option<Name>, of: Option<Var>) -> Var {
        let written = class.body.body.iter().find_map(|element| match element {
            ClassElement::MethodDefinition(it) if it.kind.is_constructor() => {
                it.value.body.is_some().then_some(&*it.value)
            }
            _ => None,
        });
        self.open_function(FunctionKind::Plain, name, written.map(|it| it.scope_id()));
        self.innermost().superclass = of;
        let this = self.this();
        for element in class.body.body.iter().filter(|element| !element.r#static()) {
            self.field(element, this);
        }
        match (written, of) {
            (Some(written), _) => self.function_body(written),
            (None, Some(function)) => {
                let all = self.arguments();
                let spread = Some(self.load_field(all, Name::INDEX));
                let callee = Callee::Function { function, this: Some(this) };
                self.current().result =
                    Some(self.produce(|to| Op::Call { callee, arguments: [].into(), spread, to }));
            }
            (None, None) => {}
        }
        self.closure()
    }

    fn field(&mut self, element: &ClassElement<'_>, object: Var) {
        let (key, value) = match element {
            ClassElement::PropertyDefinition(it) => (&it.key, &it.value),
            ClassElement::AccessorProperty(it) => (&it.key, &it.value),
            _ => return,
        };
        let key = self.property_key(key);
        if let Some(value) = value {
            let value = self.expression_named(value, self.text_of(key));
            self.emit(Op::Store { object, key, value });
        }
    }

    fn method(&mut self, method: &ast::MethodDefinition<'_>, class: Option<Name>, object: Var) {
        if method.kind.is_constructor() || method.value.body.is_none() {
            return;
        }
        let key = self.property_key(&method.key);
        let (name, names) = (self.text_of(key), &self.program.names);
        let name = class.zip(name).map(|(class, name)| [&names[class], &names[name]].join("."));
        self.assigned_name =
            name.map(|it| (method.value.span.start, self.program.names.intern(&it)));
        let function = self.function(&method.value);
        let define = |accessor| Op::Define { object, key, accessor, function, is_own: false };
        self.emit(match method.kind {
            MethodDefinitionKind::Get => define(Accessor::Get),
            MethodDefinitionKind::Set => define(Accessor::Set),
            _ => Op::Store { object, key, value: function },
        });
    }

    /// A decorator may do anything with the class.
    fn decorators(&mut self, class: &ast::Class<'_>, constructor: Var) {
        let mut decorators: Vec<_> = class.decorators.iter().collect();
        for element in &class.body.body {
            match element {
                ClassElement::MethodDefinition(it) => {
                    let of_params = it.value.params.items.iter().flat_map(|it| &it.decorators);
                    decorators.extend(it.decorators.iter().chain(of_params));
                }
                ClassElement::PropertyDefinition(it) => decorators.extend(&it.decorators),
                ClassElement::AccessorProperty(it) => decorators.extend(&it.decorators),
                _ => {}
            }
        }
        for decorator in decorators {
            self.visit_expression(&decorator.expression);
            self.escape(constructor);
        }
    }
}
