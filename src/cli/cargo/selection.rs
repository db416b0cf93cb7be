//! Which target of which package is meant.

use cargo_metadata::{Metadata, Package, Target};

use crate::{Error, ErrorKind};

#[derive(clap::Args)]
pub struct Selection {
    /// The package to build
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// The binary to build [default: the package's only one, or its `default-run`]
    #[arg(long, value_name = "NAME", group = "cargo_target")]
    bin: Option<String>,
    /// Build this example
    #[arg(long, value_name = "NAME", group = "cargo_target")]
    example: Option<String>,
    /// Build the library
    #[arg(long, group = "cargo_target")]
    lib: bool,
}

impl Selection {
    pub fn choose<'a>(&self, metadata: &'a Metadata) -> Result<(&'a Package, &'a Target), Error> {
        let all = metadata.workspace_packages();
        let packages = match &self.package {
            Some(name) => {
                vec![*all.iter().find(|package| package.name == name).ok_or_else(|| {
                    Error::not_found(
                        "no package is named",
                        name,
                        all.iter().map(|other| other.name.as_str()),
                    )
                })?]
            }
            None => metadata.workspace_default_packages(),
        };
        let targets = packages
            .iter()
            .flat_map(|&package| package.targets.iter().map(move |target| (package, target)));
        let has_binary = targets.clone().any(|(_, target)| target.is_bin());
        let wanted = self.bin.as_ref().or(self.example.as_ref());
        let of_kind = targets.filter(|(_, target)| match (&self.example, &self.bin) {
            (Some(_), _) => target.is_example(),
            (_, None) if self.lib || !has_binary => is_library(target),
            _ => target.is_bin(),
        });
        let chosen: Vec<_> = of_kind
            .clone()
            .filter(|(package, target)| {
                let default = package.default_run.as_ref().filter(|_| target.is_bin());
                wanted.or(default).is_none_or(|name| *name == target.name)
            })
            .collect();
        match (&chosen[..], wanted) {
            ([only], _) => Ok(*only),
            ([], Some(name)) => Err(Error::not_found(
                "no target is named",
                name,
                of_kind.map(|(_, target)| &*target.name),
            )),
            ([], None) => {
                Err(Error::new("there is no such target to build").of_kind(ErrorKind::NotFound))
            }
            _ => {
                let names: Vec<_> = chosen.iter().map(|(_, target)| &*target.name).collect();
                Err(Error::new(format!("pick one of {} with --bin or --package", names.join(", "))))
            }
        }
    }
}

fn is_library(target: &Target) -> bool {
    target.is_lib()
        || target.is_rlib()
        || target.is_dylib()
        || target.is_cdylib()
        || target.is_staticlib()
}
