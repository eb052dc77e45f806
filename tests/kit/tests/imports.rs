//! No file of a library imports, however indirectly, from one that imports from it. So each can be
//! learned from those below it. The JSON machine is the exception, since values nest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::{Item, UseTree, Visibility};

/// A module's path from the root of its crate.
type Module = Vec<String>;

struct Import {
    path: Vec<String>,
    /// False for what the module only passes on.
    is_used: bool,
}

struct Crate(BTreeMap<Module, Vec<Import>>);

impl Crate {
    fn read(source: &Path) -> Self {
        let (mut modules, mut unread) = (BTreeMap::new(), vec![Module::new()]);
        while let Some(module) = unread.pop() {
            let stem = source.join(module.join("/"));
            let files = ["lib.rs", "main.rs", "mod.rs"].map(|name| stem.join(name));
            let file = [stem.with_extension("rs")].into_iter().chain(files).find(|it| it.is_file());
            let (text, mut imports) = (fs::read_to_string(file.unwrap()).unwrap(), Vec::new());
            let code = text
                .lines()
                .filter(|line| !["//", "mod "].iter().any(|it| line.trim_start().starts_with(it)));
            let words = Vec::from_iter(
                code.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_')),
            );
            let comes_again = |path: &[String]| {
                let is_name = |word: &&str| path.last().is_some_and(|name| name == word);
                words.iter().copied().filter(is_name).count()
                    > path.iter().map(|it| &**it).filter(is_name).count()
            };
            for item in syn::parse_file(&text).unwrap().items {
                match item {
                    Item::Mod(inner) if inner.content.is_none() && inner.ident != "tests" => {
                        unread.push([module.clone(), vec![inner.ident.to_string()]].concat());
                    }
                    Item::Use(used) => {
                        for path in flatten(&used.tree) {
                            let is_used =
                                matches!(used.vis, Visibility::Inherited) || comes_again(&path);
                            imports.push(Import { path, is_used });
                        }
                    }
                    _ => {}
                }
            }
            modules.insert(module, imports);
        }
        Self(modules)
    }

    /// The module that defines what `from` calls `path`, unless another crate does.
    fn home(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut at = from.clone();
        for (index, step) in path.iter().enumerate() {
            let inner = [at.clone(), vec![step.clone()]].concat();
            match step.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&inner) => at = inner,
                _ if index == 0 => return None,
                _ => {
                    let passed_on = self.0[&at].iter().find(|it| it.path.last() == Some(step));
                    return passed_on.map_or(Some(at.clone()), |it| self.home(&at, &it.path));
                }
            }
        }
        Some(at)
    }

    fn reachable_from(&self, start: &Module) -> BTreeSet<Module> {
        let (mut reached, mut unvisited) = (BTreeSet::new(), vec![start.clone()]);
        while let Some(module) = unvisited.pop() {
            let imports = self.0[&module].iter().filter(|import| import.is_used);
            let homes = imports.filter_map(|import| self.home(&module, &import.path));
            unvisited.extend(homes.filter(|home| *home != module && reached.insert(home.clone())));
        }
        reached
    }

    /// Each group of modules that import each other.
    fn circles(&self) -> BTreeSet<Vec<String>> {
        let reach: BTreeMap<_, _> = self.0.keys().map(|it| (it, self.reachable_from(it))).collect();
        let circle = |module| {
            let mutual = reach[module].iter().filter(|other| reach[other].contains(module));
            mutual.map(|other| other.join("::")).collect::<Vec<_>>()
        };
        self.0.keys().map(circle).filter(|circle| !circle.is_empty()).collect()
    }
}

fn flatten(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Path(path) => {
            let prefixed = |rest| [vec![path.ident.to_string()], rest].concat();
            flatten(&path.tree).into_iter().map(prefixed).collect()
        }
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        UseTree::Glob(_) => vec![Vec::new()],
        UseTree::Group(group) => group.items.iter().flat_map(flatten).collect(),
    }
}

#[test]
fn only_the_json_machine_imports_in_a_circle() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..");
    let crates = fs::read_dir(root.join("crates")).unwrap().map(|entry| entry.unwrap().path());
    let (mut machine, mut others) = (Vec::new(), Vec::new());
    for folder in crates.chain([root.join("models")]) {
        for circle in Crate::read(&folder.join("src")).circles() {
            let is_machine = circle.iter().all(|module| module.starts_with("json::"));
            let list = if is_machine { &mut machine } else { &mut others };
            list.push(format!("{}: {}", folder.file_name().unwrap().display(), circle.join(", ")));
        }
    }
    assert!(others.is_empty(), "{others:#?}");
    assert!(!machine.is_empty(), "the search misses even the circle that is known");
}
