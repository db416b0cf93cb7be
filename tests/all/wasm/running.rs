//! Runs a module, and records all that its host can see.

use std::hash::{DefaultHasher, Hash, Hasher};

use wasmi::{
    Engine, Extern, ExternType, Func, Global, Instance, Memory, Module, Ref, Table, Val, ValType,
};

type Store = wasmi::Store<Vec<String>>;

/// Each export is called with each of these for all its arguments, counting up.
const ARGUMENTS: [i32; 4] = [0, 1, -2, 5];

/// Calls to imports, results, traps, and the exported state after each call.
pub fn run(binary: &[u8]) -> Vec<String> {
    let engine = Engine::default();
    let (module, mut store) =
        (Module::new(&engine, binary).unwrap(), Store::new(&engine, Vec::new()));
    let imports: Vec<_> =
        module.imports().map(|import| provide(&mut store, import.name(), import.ty())).collect();
    match Instance::new(&mut store, &module, &imports) {
        Ok(instance) => {
            let mut exports: Vec<_> = instance
                .exports(&store)
                .map(|export| (export.name().to_owned(), export.into_extern()))
                .collect();
            exports.sort_by(|a, b| a.0.cmp(&b.0));
            for argument in ARGUMENTS {
                for (name, export) in &exports {
                    let seen = exercise(&mut store, export, argument);
                    store.data_mut().push(format!("{name}: {seen}"));
                }
            }
        }
        Err(error) => store.data_mut().push(format!("at the start: {:?}", error.as_trap_code())),
    }
    store.into_data()
}

fn provide(store: &mut Store, name: &str, ty: &ExternType) -> Extern {
    match ty {
        ExternType::Global(ty) => {
            Global::new(store, value(ty.content(), 1), ty.mutability()).into()
        }
        ExternType::Table(ty) => Table::new(store, *ty, Ref::null(ty.element())).unwrap().into(),
        ExternType::Memory(ty) => Memory::new(store, *ty).unwrap().into(),
        ExternType::Func(ty) => {
            let (name, types) = (name.to_owned(), ty.results().to_vec());
            let host = Func::new(store, ty.clone(), move |mut caller, arguments, results| {
                caller.data_mut().push(format!("{name:?} is called with {}", show(arguments)));
                let answer = caller.data().len() as i32 % 3;
                results
                    .iter_mut()
                    .zip(&types)
                    .for_each(|(result, &ty)| *result = value(ty, answer));
                Ok(())
            });
            host.into()
        }
    }
}

fn exercise(store: &mut Store, export: &Extern, argument: i32) -> String {
    match export {
        Extern::Func(function) => call(store, *function, argument),
        Extern::Global(global) => show(&[global.get(store)]),
        Extern::Memory(memory) => {
            let mut hasher = DefaultHasher::new();
            memory.data(&*store).hash(&mut hasher);
            hasher.finish().to_string()
        }
        Extern::Table(table) => {
            let entries: Vec<_> =
                (0..table.size(&*store).min(8)).map(|slot| table.get(&*store, slot)).collect();
            let functions = entries
                .iter()
                .map(|entry| entry.as_ref()?.as_func()?.val().map(|&&function| function));
            format!(
                "{:?}",
                functions
                    .map(|function| Some(call(store, function?, argument)))
                    .collect::<Vec<_>>()
            )
        }
    }
}

fn call(store: &mut Store, function: Func, first: i32) -> String {
    let ty = function.ty(&*store);
    let arguments: Vec<_> =
        ty.params().iter().zip(first..).map(|(&ty, number)| value(ty, number)).collect();
    let mut results: Vec<_> = ty.results().iter().map(|&ty| value(ty, 0)).collect();
    match function.call(store, &arguments, &mut results) {
        Ok(()) => show(&results),
        Err(error) => format!("{:?}", error.as_trap_code()),
    }
}

fn value(ty: ValType, number: i32) -> Val {
    match ty {
        ValType::I32 => number.into(),
        ValType::I64 => i64::from(number).into(),
        ValType::F32 => (number as f32).into(),
        ValType::F64 => f64::from(number).into(),
        _ => Val::default_for_ty(ty),
    }
}

/// Of a reference, only whether it is null: its number changes with pruning.
fn show(values: &[Val]) -> String {
    let shown = values.iter().map(|value| match value {
        Val::FuncRef(reference) => reference.is_null().to_string(),
        Val::ExternRef(reference) => reference.is_null().to_string(),
        number => format!("{number:?}"),
    });
    shown.collect::<Vec<_>>().join(", ")
}
