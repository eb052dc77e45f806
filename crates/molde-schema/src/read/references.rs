//! Where `$ref`, `$dynamicRef` and `$recursiveRef` lead.
//!
//! A *resource* is a schema with a URI of its own. A dynamic reference depends on the resources
//! that were entered on the way to it, so a subschema is read once for each such *scope*.

use std::borrow::Cow;
use std::ptr;

use fluent_uri::{Iri, IriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::dialect::{Declared, Keywords, declared, subschemas};
use super::{Documents, meta_schemas};
use crate::Draft;
use crate::error::Fault;

/// The folder of a schema that has no URI. It lies deep, so that `../` stays visible.
const HOME: &str = "molde:/-/-/-/-/-/-/-/-/";

/// What people leave unescaped in a file name, though a URI cannot hold it.
const STRAY: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The dynamic anchor that `$recursiveAnchor` stands for.
const RECURSIVE: &str = "";

/// A subschema, with what its references depend on.
#[derive(Clone, Copy)]
pub(super) struct Location<'a> {
    pub(super) value: &'a Value,
    resource: usize,
    scope: usize,
}

impl Location<'_> {
    pub(super) fn identity(&self) -> (*const Value, usize) {
        (self.value, self.scope)
    }
}

struct Resource<'a> {
    uri: String,
    root: &'a Value,
    /// `None` where none is declared.
    draft: Option<Draft>,
    anchors: FxHashMap<&'a str, &'a Value>,
    dynamic_anchors: Vec<&'a str>,
}

/// For each dynamic anchor, the outermost resource entered that has it. Sorted.
type Scope<'a> = Vec<(&'a str, usize)>;

pub(super) struct References<'a> {
    resources: Vec<Resource<'a>>,
    by_uri: FxHashMap<String, usize>,
    by_root: FxHashMap<*const Value, usize>,
    /// Subschemas under a `$schema` that is not their resource's, as in a pasted definition.
    other_drafts: FxHashMap<*const Value, Option<Draft>>,
    scopes: Vec<Scope<'a>>,
    scope_numbers: FxHashMap<Scope<'a>, usize>,
}

impl<'a> References<'a> {
    /// Indexes the documents, and gives the location of the schema itself.
    pub(super) fn new(documents: &Documents<'a>, default: Option<Draft>) -> (Self, Location<'a>) {
        let mut references = Self {
            resources: Vec::new(),
            by_uri: FxHashMap::default(),
            by_root: FxHashMap::default(),
            other_drafts: FxHashMap::default(),
            scopes: vec![Vec::new()],
            scope_numbers: FxHashMap::default(),
        };
        let resource = references.index(documents.root, HOME.to_owned(), default);
        let Resource { uri: base, draft, .. } = &references.resources[resource];
        let (base, draft) = (base.clone(), *draft);
        for (name, document) in documents.others {
            if let Some(uri) = join(&base, name.trim_end_matches('#')) {
                references.index(document, uri, draft);
            }
        }
        let root = references.enter(0, resource, documents.root);
        (references, root)
    }

    /// The draft that is declared for a subschema.
    pub(super) fn draft(&self, location: Location) -> Option<Draft> {
        let other = self.other_drafts.get(&ptr::from_ref(location.value));
        other.copied().unwrap_or(self.resources[location.resource].draft)
    }

    /// The location of a subschema written inside `parent`.
    pub(super) fn child(&mut self, parent: Location<'a>, value: &'a Value) -> Location<'a> {
        match self.by_root.get(&ptr::from_ref(value)) {
            Some(&resource) => self.enter(parent.scope, resource, value),
            None => Location { value, ..parent },
        }
    }

    /// Follows a reference that stands in `from` under `keyword`.
    pub(super) fn follow(
        &mut self,
        from: Location<'a>,
        keyword: &str,
        reference: &Value,
    ) -> Result<Location<'a>, Fault> {
        let reference = reference.as_str().ok_or_else(|| Fault::expected("a URI"))?;
        let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let mut resource = self.resource(from.resource, uri)?;

        let is_dynamic = self.resources[resource].dynamic_anchors.contains(&&*fragment);
        if keyword != "$ref" && is_dynamic {
            let outermost = self.scopes[from.scope].iter().find(|(name, _)| *name == fragment);
            resource = outermost.map_or(resource, |&(_, outermost)| outermost);
        }
        let found = match fragment.strip_prefix('/') {
            Some(pointer) => self.walk((resource, self.resources[resource].root), pointer),
            None if fragment.is_empty() => Some((resource, self.resources[resource].root)),
            None => self.resources[resource].anchors.get(&*fragment).map(|&at| (resource, at)),
        };
        let (resource, value) =
            found.ok_or_else(|| Fault::Invalid(format!("`{reference}` leads nowhere")))?;
        Ok(self.enter(from.scope, resource, value))
    }

    /// The root of the resource that `uri` names.
    pub(super) fn base(&mut self, from: Location<'a>, uri: &str) -> Option<&'a Value> {
        let resource = self.resource(from.resource, uri).ok()?;
        Some(self.resources[resource].root)
    }

    /// Follows a fragment, less its `#/`, from a subschema in place of the root.
    pub(super) fn below(&mut self, from: Location<'a>, fragment: &str) -> Option<Location<'a>> {
        let pointer = percent_decode_str(fragment).decode_utf8_lossy();
        let (resource, value) = self.walk((from.resource, from.value), &pointer)?;
        Some(self.enter(from.scope, resource, value))
    }

    fn resource(&mut self, from: usize, reference: &str) -> Result<usize, Fault> {
        if reference.is_empty() {
            return Ok(from);
        }
        let uri = join(&self.resources[from].uri, reference);
        let uri = uri.ok_or_else(|| Fault::Invalid(format!("`{reference}` is not a valid URI")))?;
        if let Some(&resource) = self.by_uri.get(&uri) {
            return Ok(resource);
        }
        let missing = || Fault::MissingDocument(relative(&self.resources[0].uri, &uri));
        let document = meta_schemas::at(&uri).ok_or_else(missing)?;
        let known = self.by_root.get(&ptr::from_ref(document)).copied();
        Ok(known.unwrap_or_else(|| self.index(document, uri, None)))
    }

    fn walk(&self, start: (usize, &'a Value), pointer: &str) -> Option<(usize, &'a Value)> {
        let (mut resource, mut value) = start;
        for segment in pointer.split('/') {
            value = match value {
                Value::Array(items) => items.get(segment.parse::<usize>().ok()?)?,
                _ if segment.contains('~') => {
                    value.get(segment.replace("~1", "/").replace("~0", "~"))?
                }
                _ => value.get(segment)?,
            };
            resource = self.by_root.get(&ptr::from_ref(value)).copied().unwrap_or(resource);
        }
        Some((resource, value))
    }

    fn enter(&mut self, mut scope: usize, resource: usize, value: &'a Value) -> Location<'a> {
        let anchors = &self.resources[resource].dynamic_anchors;
        if !anchors.is_empty() {
            let mut wider = self.scopes[scope].clone();
            wider.extend(anchors.iter().map(|&name| (name, resource)));
            // The sort is stable, so the outermost holder of each name stays.
            wider.sort_by_key(|&(name, _)| name);
            wider.dedup_by_key(|&mut (name, _)| name);
            scope = *self.scope_numbers.entry(wider).or_insert_with_key(|wider| {
                self.scopes.push(wider.clone());
                self.scopes.len() - 1
            });
        }
        Location { value, resource, scope }
    }

    /// Finds the resources and anchors of one document, and gives its outermost resource.
    fn index(&mut self, document: &'a Value, uri: String, default: Option<Draft>) -> usize {
        let draft = own_draft(document).or(default);
        let outermost = self.add_resource(document, uri, draft);
        let mut stack = vec![(document, outermost, draft)];
        while let Some((schema, mut resource, mut draft)) = stack.pop() {
            let Value::Object(all) = schema else { continue };
            if all.keys().any(|key| key == "id" || key.starts_with('$') && key != "$ref") {
                draft = own_draft(schema).or(draft);
                resource = self.identify(schema, resource, draft);
            }
            if draft != self.resources[resource].draft {
                self.other_drafts.insert(schema, draft);
            }
            stack.extend(subschemas(all).map(|schema| (schema, resource, draft)));
        }
        outermost
    }

    /// Records what `schema` calls itself, and gives the resource that it belongs to.
    fn identify(&mut self, schema: &'a Value, mut resource: usize, draft: Option<Draft>) -> usize {
        let Value::Object(all) = schema else { return resource };
        let is_root = ptr::eq(schema, self.resources[resource].root);
        let keywords = Keywords::new(all, draft);
        let text = |keyword| keywords.get(keyword).and_then(Value::as_str);

        let id = text("$id").or_else(|| text("id")).unwrap_or_default();
        let (uri, fragment) = id.split_once('#').unwrap_or((id, ""));
        if !uri.is_empty()
            && let Some(uri) = join(&self.resources[resource].uri, uri)
            && uri != self.resources[resource].uri
        {
            if is_root {
                self.by_uri.entry(uri.clone()).or_insert(resource);
                self.resources[resource].uri = uri;
            } else {
                resource = self.add_resource(schema, uri, draft);
            }
        }

        let Resource { anchors, dynamic_anchors, root, .. } = &mut self.resources[resource];
        let names = [Some(fragment), text("$anchor"), text("$dynamicAnchor")];
        anchors.extend(names.into_iter().flatten().map(|name| (name, schema)));
        dynamic_anchors.extend(text("$dynamicAnchor"));
        if ptr::eq(schema, *root) && keywords.get("$recursiveAnchor") == Some(&Value::Bool(true)) {
            dynamic_anchors.push(RECURSIVE);
        }
        resource
    }

    fn add_resource(&mut self, root: &'a Value, uri: String, draft: Option<Draft>) -> usize {
        let resource = self.resources.len();
        self.by_uri.entry(uri.clone()).or_insert(resource);
        self.by_root.insert(root, resource);
        let (anchors, dynamic_anchors) = Default::default();
        self.resources.push(Resource { uri, root, draft, anchors, dynamic_anchors });
        resource
    }
}

/// Whether the reader can only ever come to the subschemas that [`subschemas`] leads to. A pointer
/// may lead anywhere else too, even into a `default` or onto a map of names.
pub(crate) fn refers_only_to_subschemas(documents: &Documents) -> bool {
    let (mut references, root) = References::new(documents, None);
    let (mut stack, mut reached, mut targets) = (vec![root], FxHashSet::default(), Vec::new());
    while let Some(location) = stack.pop() {
        reached.insert(ptr::from_ref(location.value));
        let Some(keywords) = location.value.as_object() else { continue };
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let target = keywords.get(keyword).map(|uri| references.follow(location, keyword, uri));
            match target.transpose() {
                Ok(target) => targets.extend(target.map(|location| ptr::from_ref(location.value))),
                Err(_) => return false,
            }
        }
        stack.extend(subschemas(keywords).map(|schema| references.child(location, schema)));
    }
    targets.iter().all(|target| reached.contains(target))
}

pub(super) fn own_draft(schema: &Value) -> Option<Draft> {
    match declared(schema.get("$schema")?.as_str()?) {
        Declared::Draft(draft) => Some(draft),
        Declared::Ancient | Declared::Other => None,
    }
}

/// Resolves a reference without a fragment against an absolute URI.
fn join(base: &str, reference: &str) -> Option<String> {
    let reference = Cow::from(utf8_percent_encode(reference, STRAY));
    let resolved = IriRef::parse(&*reference).ok()?.resolve_against(&Iri::parse(base).ok()?);
    Some(resolved.ok()?.normalize().into_string())
}

/// `uri` as the schema at `base` would name a file: relative if it lies beside or below the
/// schema, or if the schema has no URI.
fn relative(base: &str, uri: &str) -> String {
    let mut folder = &base[..base.rfind('/').map_or(0, |slash| slash + 1)];
    let mut climb = String::new();
    while !uri.starts_with(folder) && HOME.starts_with(folder) {
        let Some(parent) = folder.strip_suffix("-/") else { break };
        folder = parent;
        climb.push_str("../");
    }
    match uri.strip_prefix(folder) {
        Some(path) if folder == "molde:/" => format!("/{path}"),
        Some(path) if !folder.is_empty() => climb + &percent_decode_str(path).decode_utf8_lossy(),
        _ => uri.to_owned(),
    }
}
