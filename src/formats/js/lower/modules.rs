//! `import` and `export`. A module's namespace is the object that CommonJS calls `exports`.

use oxc_ast::ast::{
    self, Declaration, ExportDefaultDeclarationKind, ImportDeclarationSpecifier, ModuleDeclaration,
    ModuleExportName, TSModuleReference,
};
use oxc_ast_visit::Visit;

use super::Lowering;
use crate::formats::js::constraints::{Op, Shape, Var};
use crate::formats::js::names::Name;
use crate::formats::js::parse::literal;

impl Lowering<'_> {
    pub fn import(&mut self, specifier: &str) -> Var {
        let specifier = self.program.names.intern(specifier);
        self.produce(|to| Op::Import { specifier, to })
    }

    pub fn dynamic_import(&mut self, import: &ast::ImportExpression<'_>) -> Var {
        let namespace = match literal(&import.source) {
            Some(specifier) => self.import(specifier),
            None => {
                self.expression(&import.source);
                self.produce(Op::ImportAny)
            }
        };
        let promise = self.object(Shape::Promise);
        self.store_field(promise, Name::RESULT, namespace);
        promise
    }

    /// Linking fails if the name is missing, whether or not anything uses it.
    fn imported(&mut self, namespace: Var, name: &str) -> Var {
        let key = self.text(name);
        let value = self.load(namespace, key);
        self.inspect(value);
        value
    }

    fn export(&mut self, name: &str, value: Var) {
        let (object, key) = (self.current().params[1], self.text(name));
        self.emit(Op::Store { object, key, value });
    }

    pub fn module_declaration(&mut self, declaration: &ModuleDeclaration<'_>) {
        match declaration {
            ModuleDeclaration::ImportDeclaration(it) if it.import_kind.is_value() => {
                let namespace = self.import(&it.source.value);
                for specifier in it.specifiers.iter().flatten() {
                    let value = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => {
                            self.imported(namespace, &it.imported.name())
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                            self.imported(namespace, "default")
                        }
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => namespace,
                    };
                    let var = self.variable(specifier.local().symbol_id());
                    self.copy(value, var);
                }
            }
            ModuleDeclaration::ExportAllDeclaration(it) if it.export_kind.is_value() => {
                let (object, from) = (self.current().params[1], self.import(&it.source.value));
                match &it.exported {
                    Some(name) => self.export(&name.name(), from),
                    None => self.emit(Op::Spread { object, from }),
                }
            }
            ModuleDeclaration::ExportFromDeclaration(it) if it.export_kind.is_value() => {
                let namespace = self.import(&it.source.value);
                for specifier in &it.specifiers {
                    let value = self.imported(namespace, &specifier.local.name());
                    self.export(&specifier.exported.name(), value);
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(it) => {
                for specifier in &it.specifiers {
                    if let ModuleExportName::IdentifierReference(local) = &specifier.local {
                        let value = self.identifier(local);
                        self.export(&specifier.exported.name(), value);
                    }
                }
            }
            ModuleDeclaration::ExportDeclaration(it) => self.export_declaration(&it.declaration),
            ModuleDeclaration::ExportDefaultDeclaration(it) => {
                let value = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => self.function(it),
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => self.class(it),
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(_) => return,
                    other => self.expression_named(other.to_expression(), Some(Name::DEFAULT)),
                };
                self.export("default", value);
            }
            ModuleDeclaration::TSExportAssignment(it) => {
                let (module, value) = (self.current().params[0], self.expression(&it.expression));
                self.store_field(module, Name::EXPORTS, value);
                self.export("default", value);
            }
            _ => {}
        }
    }

    /// Declares it, and gives the variables that it binds.
    pub fn declared<'d, 'a>(
        &mut self,
        declaration: &'d Declaration<'a>,
    ) -> Vec<(&'d ast::BindingIdentifier<'a>, Var)> {
        self.visit_declaration(declaration);
        let identifiers = match declaration {
            Declaration::VariableDeclaration(it) => {
                it.declarations.iter().flat_map(|it| it.id.get_binding_identifiers()).collect()
            }
            other => Vec::from_iter(other.id()),
        };
        identifiers.into_iter().map(|it| (it, self.variable(it.symbol_id()))).collect()
    }

    fn export_declaration(&mut self, declaration: &Declaration<'_>) {
        for (identifier, var) in self.declared(declaration) {
            self.export(&identifier.name, var);
        }
    }

    pub fn import_equals(&mut self, import: &ast::TSImportEqualsDeclaration<'_>) {
        let value = match &import.module_reference {
            TSModuleReference::ExternalModuleReference(it) => {
                let (key, specifier) = (self.text("require"), self.text(&it.expression.value));
                let require = self.load(self.global, key);
                self.call(require, &[specifier])
            }
            TSModuleReference::IdentifierReference(it) => self.identifier(it),
            TSModuleReference::QualifiedName(it) => self.qualified(it),
        };
        let var = self.variable(import.id.symbol_id());
        self.copy(value, var);
    }

    fn qualified(&mut self, name: &ast::TSQualifiedName<'_>) -> Var {
        let object = match &name.left {
            ast::TSTypeName::IdentifierReference(it) => self.identifier(it),
            ast::TSTypeName::QualifiedName(it) => self.qualified(it),
            ast::TSTypeName::ThisExpression(_) => self.this(),
        };
        let key = self.text(&name.right.name);
        self.load(object, key)
    }

    pub fn namespace(&mut self, namespace: &ast::TSNamespaceDeclaration<'_>) -> Var {
        let (object, made) = (self.variable(namespace.id.symbol_id()), self.object(Shape::Plain));
        self.copy(made, object);
        let mut members = Vec::new();
        match &namespace.body {
            ast::TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                members.push((&inner.id, self.namespace(inner)));
            }
            ast::TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                for statement in &block.body {
                    match statement {
                        ast::Statement::ExportDeclaration(it) => {
                            members.extend(self.declared(&it.declaration));
                        }
                        other => self.visit_statement(other),
                    }
                }
            }
        }
        for (identifier, value) in members {
            let key = self.text(&identifier.name);
            self.emit(Op::Store { object, key, value });
        }
        object
    }
}
