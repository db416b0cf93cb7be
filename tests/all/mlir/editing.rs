//! An edit costs only the symbols that it touches.

use whylive::{Options, Workspace};

use super::FILE;
use crate::support::{load, outputs, prune};

const PROGRAM: &str = "\
#hooks = [@on_exit]
#map = affine_map<(i) -> (i)>
module {
  module @inner {
    func.func private @leaf() {
      \"app.work\"() {map = #map} : () -> ()
      return
    }
    func.func @api() {
      call @leaf() : () -> ()
      return
    }
  }
  func.func private @on_exit() {
    return
  }
  func.func @main() attributes {app.hooks = #hooks} {
    return
  }
}
";

/// Gives how many bodies were read for the change.
fn change(old: &str, new: &str, make: impl FnOnce(&mut Workspace, String)) -> (Workspace, u64) {
    let mut workspace = load(FILE, PROGRAM, Options::default()).unwrap();
    let (before, text) = (workspace.stats().functions_read, PROGRAM.replacen(old, new, 1));
    make(&mut workspace, text.clone());
    assert_eq!(outputs(&workspace).unwrap(), [prune(FILE, &text, Options::default()).unwrap()]);
    let read = workspace.stats().functions_read - before;
    (workspace, read)
}

#[test]
fn an_edit_in_a_nested_module_reads_one_function() {
    let call = "call @leaf() : () -> ()";
    let start = PROGRAM.find(call).unwrap();
    let (workspace, read) = change(call, "", |workspace, _| {
        workspace.edit(FILE, start..start + call.len(), "").unwrap();
    });
    assert_eq!((workspace.is_live("inner::leaf").unwrap(), read), (false, 1));
}

#[test]
fn a_changed_alias_reads_only_its_users_again() {
    let (workspace, read) = change("[@on_exit]", "[@main]", |workspace, text| {
        workspace.replace_text(FILE, text).unwrap();
    });
    assert_eq!((workspace.is_live("on_exit").unwrap(), read), (false, 1));
}
