//! Soft and external links, which `hdf5-pure` passes over without a word.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_model::{Dataset, InputFile, error};
use hdf5_reader::{
    ExternalLinkResolver, Hdf5File, OpenOptions, error::Result, storage::FileStorage,
};

/// Notes the files that links lead to, and opens none.
#[derive(Default)]
struct OtherFiles(Mutex<Vec<String>>);

impl ExternalLinkResolver for OtherFiles {
    fn resolve_external_link(&self, name: &str) -> Result<Option<Hdf5File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(name.into());
        Ok(None)
    }
}

/// The members of the dataset's groups that are neither among those nor `seen`.
fn soft_links(
    file: &InputFile,
    seen: &HashSet<String>,
    dataset: &Dataset,
    others: Arc<OtherFiles>,
) -> Result<Vec<String>> {
    let options = OpenOptions { external_link_resolver: Some(others), ..OpenOptions::default() };
    let opened =
        Hdf5File::from_storage_with_options(Arc::new(FileStorage::open(file.path())?), options)?;
    let groups: HashSet<&str> = dataset.groups.iter().map(|group| &*group.0).chain([""]).collect();
    let mut links = Vec::new();
    for path in &groups {
        let (subgroups, arrays) = opened.group(&format!("/{path}"))?.member_names()?;
        let members = subgroups.iter().chain(&arrays).map(|name| format!("{path}/{name}"));
        links.extend(members.map(|member| member.trim_start_matches('/').to_owned()));
    }
    links.retain(|link| !seen.contains(link) && !groups.contains(&**link));
    links.sort();
    Ok(links)
}

/// A soft link is only another name, but an external one stands for values that would be lost.
pub(super) fn report(file: &InputFile, seen: &HashSet<String>, dataset: &mut Dataset) {
    let others = Arc::<OtherFiles>::default();
    match soft_links(file, seen, dataset, others.clone()) {
        Ok(links) => dataset.warnings.extend(links.iter().map(|link| {
            format!("the link {link} is left out: what it points to keeps its own name")
        })),
        Err(cause) => dataset.warnings.push(format!("its links cannot be listed: {cause}")),
    }
    let mut others = others.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
    others.sort();
    others.dedup();
    for other in others {
        let cause =
            error!(Unsupported, "{file}: it has a link into {other}, which is not followed");
        dataset.unreadable.push((other, cause));
    }
}
