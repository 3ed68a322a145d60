//! Reads `pyproject.toml`: the standard tables, and those of uv, PDM, Hatch and setuptools.

use toml::Value;

use super::model::{Declarations, IndexOption, List, ProjectFile, Role, normalize_name};
use super::poetry;
use super::requirements_file::archive_requirement;
use super::toml_values::{at, entries, entries_at, git_url, items, items_at, text_at, texts};

const EXTRAS: &str = "project.optional-dependencies";
const GROUPS: &str = "dependency-groups";

pub fn project_name(document: &Value) -> Option<&str> {
    text_at(document, "project.name").or_else(|| text_at(document, "tool.poetry.name"))
}

pub fn read(file: &ProjectFile<'_>, document: &Value, found: &mut Declarations) {
    for (list, values) in lists(file, document) {
        for text in texts(values) {
            found.add(&list, text);
        }
        for table in values.iter().flat_map(|value| included_by(file, value)) {
            found.add_inclusion(&list, &file.list(&table, Role::Optional).name);
        }
    }

    read_uv_sources(file, document, found);
    read_pdm_indexes(document, found);
    poetry::read(file, document, found);

    if let Some(project) = file.project {
        read_entry_points(project, document, found);
    }
}

fn lists<'a>(file: &ProjectFile<'_>, document: &'a Value) -> Vec<(List, &'a [Value])> {
    let mut lists = Vec::new();

    for (table, role) in [
        ("project.dependencies", Role::Required),
        ("tool.uv.dev-dependencies", Role::Optional),
        ("tool.uv.constraint-dependencies", Role::Pin),
    ] {
        lists.push((file.list(table, role), items_at(document, table)));
    }

    for table in [EXTRAS, GROUPS, "tool.pdm.dev-dependencies"] {
        for (group, values) in entries_at(document, table) {
            let list = file.list(&table_of(table, group), Role::Optional);
            lists.push((list, items(values)));
        }
    }

    for (name, settings) in entries_at(document, "tool.hatch.envs") {
        for key in ["dependencies", "extra-dependencies"] {
            let list = file.list(&format!("tool.hatch.envs.{name}"), Role::Optional);
            lists.push((list, items_at(settings, key)));
        }
    }

    lists
}

fn table_of(parent: &str, group: &str) -> String {
    format!("{parent}.{}", normalize_name(group.trim()))
}

/// The tables of the same file that one item of a list stands for.
fn included_by(file: &ProjectFile<'_>, item: &Value) -> Vec<String> {
    if let Some(group) = text_at(item, "include-group") {
        return vec![table_of(GROUPS, group)];
    }

    if let Some((name, rest)) = item.as_str().and_then(|text| text.split_once('['))
        && let Some((extras, _)) = rest.split_once(']')
        && file.project == Some(normalize_name(name.trim()).as_str())
    {
        let extras = extras.split(',');
        return extras.map(|extra| table_of(EXTRAS, extra)).collect();
    }
    Vec::new()
}

/// The requirements files from which setuptools takes the project's dependencies.
pub fn dynamic_files(document: &Value) -> Vec<(&str, Role)> {
    let mut files = Vec::new();

    let main = items_at(document, "tool.setuptools.dynamic.dependencies.file");
    files.extend(texts(main).into_iter().map(|path| (path, Role::Required)));

    for (_, extra) in entries_at(document, "tool.setuptools.dynamic.optional-dependencies") {
        let paths = texts(items_at(extra, "file"));
        files.extend(paths.into_iter().map(|path| (path, Role::Optional)));
    }
    files
}

/// A source says where one package comes from, in place of the index.
fn read_uv_sources(file: &ProjectFile<'_>, document: &Value, found: &mut Declarations) {
    let list = file.list("tool.uv.sources", Role::Pin);

    for (name, source) in entries_at(document, "tool.uv.sources") {
        if at(source, "path").is_some() || at(source, "workspace").is_some() {
            found.own_names.insert(normalize_name(name));

            if let Some(path) = text_at(source, "path")
                && let Some(archive) = archive_requirement(file.folder(), path)
                && at(source, "marker").is_none()
            {
                found.add(&file.list("tool.uv.sources", Role::Optional), &archive);
            }
        } else if let Some(url) = text_at(source, "git") {
            found.add(&list, &format!("{name} @ {}", git_url(url, None, source)));
        } else if let Some(url) = text_at(source, "url") {
            found.add(&list, &format!("{name} @ {url}"));
        }
    }
}

fn read_pdm_indexes(document: &Value, found: &mut Declarations) {
    for source in items_at(document, "tool.pdm.source") {
        let Some(url) = text_at(source, "url").map(str::to_owned) else {
            continue;
        };

        let option = match (text_at(source, "type"), text_at(source, "name")) {
            (Some("find_links"), _) => IndexOption::FindLinks(url),
            (_, Some("pypi")) => IndexOption::Index(url),
            _ => IndexOption::ExtraIndex(url),
        };
        found.add_index_option(option);
    }
}

fn read_entry_points(project: &str, document: &Value, found: &mut Declarations) {
    let mut groups = Vec::new();
    for (table, group) in [
        ("project.scripts", "console_scripts"),
        ("project.gui-scripts", "gui_scripts"),
        ("tool.poetry.scripts", "console_scripts"),
    ] {
        groups.extend(at(document, table).map(|members| (group, members)));
    }
    for table in ["project.entry-points", "tool.poetry.plugins"] {
        for (group, members) in entries_at(document, table) {
            groups.push((group, members));
        }
    }

    for (group, members) in groups {
        for (name, target) in entries(members) {
            if let Some(target) = target.as_str().or_else(|| text_at(target, "callable")) {
                found.add_entry_point(project, group, name, target);
            }
        }
    }
}
