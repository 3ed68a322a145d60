//! The overlay: a thin virtual environment on top of the user's. It has the same packages, but
//! imports the project from a scratch tree.
//!
//! `PYTHONPATH` or a pytest plugin would not be enough. Neither reaches a child process that a test
//! starts with `-I` or an empty environment. And with either, a module that a change deletes would
//! still be found in the user's checkout.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::sys::process::Process;
use crate::sys::{env, files, unix};
use crate::text::escape;

/// The module name of preflight's pytest plugin.
pub const PLUGIN: &str = "preflight_plugin";

/// The plugin and the modules that it imports, by name.
const PLUGIN_MODULES: [(&str, &str); 8] = [
    (PLUGIN, include_str!("preflight_plugin.py")),
    ("preflight_failures", include_str!("preflight_failures.py")),
    ("preflight_loading", include_str!("preflight_loading.py")),
    ("preflight_options", include_str!("preflight_options.py")),
    ("preflight_protocol", include_str!("preflight_protocol.py")),
    ("preflight_recorder", include_str!("preflight_recorder.py")),
    (
        "preflight_selection",
        include_str!("preflight_selection.py"),
    ),
    (
        "preflight_snapshots",
        include_str!("preflight_snapshots.py"),
    ),
];
const REDIRECT_SOURCE: &str = include_str!("preflight_redirect.py");
const COVER_SOURCE: &str = include_str!("preflight_cover.py");

/// These are part of the cache key, so that a result is not reused once the code that gathered it
/// has changed.
pub fn sources() -> Vec<&'static str> {
    let mut sources = vec![REDIRECT_SOURCE, COVER_SOURCE];
    sources.extend(PLUGIN_MODULES.map(|(_, source)| source));
    sources
}

/// A larger program is taken to be a binary.
const MAX_SCRIPT_SIZE: u64 = 256 << 10;

pub struct Overlay {
    prefix: PathBuf,
    /// The `bin` folder of the environment underneath.
    real_bin: PathBuf,
}

impl Overlay {
    /// Builds an overlay of `real` in the folder `prefix`. It is built anew for each run, because
    /// a test may have installed something into the last one.
    pub fn build(
        prefix: PathBuf,
        real: &Environment,
        tree: &Path,
        checkout: &Path,
    ) -> Result<Self> {
        files::remove(&prefix)?;
        let overlay = Self {
            prefix,
            real_bin: real.bin.clone(),
        };

        overlay.write_venv_settings(real)?;
        overlay.link_interpreter(real)?;
        overlay.link_data_folders(real)?;
        overlay.add_programs(programs_of(real))?;
        overlay.install_modules(real, tree, checkout)?;
        Ok(overlay)
    }

    /// Puts the packages in the folder `layer` above those of `real`. The `hidden` files and
    /// folders belong to the versions that they replace.
    pub fn add_layer(&self, real: &Environment, layer: &Path, hidden: &[PathBuf]) -> Result<()> {
        let programs = files::children(&layer.join("bin"));
        for program in &programs {
            files::remove(&self.bin().join(files::name_of(program)))?;
        }
        self.add_programs(programs)?;

        let arguments = json!([real.site_in(layer).to_string_lossy(), hidden]);
        let cover = format!("{COVER_SOURCE}\n\ninstall(*{arguments})\n");

        // Python reads .pth files in the order of their names, so this one precedes the redirect's.
        let site = real.site_in(&self.prefix);
        files::write(&site.join("preflight_cover.py"), cover)?;
        files::write(&site.join("layer.pth"), "import preflight_cover\n")
    }

    pub fn python(&self) -> PathBuf {
        self.bin().join("python")
    }

    /// Gives a process the variables that activating the overlay in a shell would.
    pub fn activate(&self, process: Process) -> Process {
        let inherited_path = process.variable(env::PATH).unwrap_or_default();
        let inherited: Vec<PathBuf> = split_paths(&inherited_path).collect();

        // A system Python's folder is on PATH already. Moving it up would change which other
        // tools are found.
        let mut folders = vec![self.bin()];
        if !inherited.contains(&self.real_bin) {
            folders.push(self.real_bin.clone());
        }
        folders.extend(inherited);

        let path = join_paths(folders).unwrap_or_else(|error| {
            log::debug!("leaving PATH as it is: {error}");
            inherited_path
        });
        process
            .env(env::PATH, path)
            .env(env::VIRTUAL_ENV, &self.prefix)
    }

    fn bin(&self) -> PathBuf {
        self.prefix.join("bin")
    }

    fn write_venv_settings(&self, real: &Environment) -> Result<()> {
        let settings = format!(
            "home = {}\ninclude-system-site-packages = false\nversion = {}\n",
            real.home.display(),
            real.version_text()
        );
        files::write(&self.prefix.join("pyvenv.cfg"), settings)
    }

    fn link_interpreter(&self, real: &Environment) -> Result<()> {
        files::create_folder(&self.bin())?;

        let [_, minor, _] = real.version;
        for name in ["python", "python3", &format!("python3.{minor}")] {
            link(&real.executable, &self.bin().join(name))?;
        }
        Ok(())
    }

    /// Packages look for their data files below `sys.prefix`.
    fn link_data_folders(&self, real: &Environment) -> Result<()> {
        for name in ["share", "etc", "include"] {
            let folder = real.prefix.join(name);
            if folder.is_dir() {
                link(&folder, &self.prefix.join(name))?;
            }
        }
        Ok(())
    }

    /// Copies Python scripts so that they start the overlay's interpreter, and links the rest.
    fn add_programs(&self, programs: Vec<PathBuf>) -> Result<()> {
        // A shebang cannot hold a path with spaces. These lines are valid as both shell and Python.
        let python = escape::shell(&self.python().to_string_lossy());
        let launcher = format!("#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n");

        for program in programs {
            let target = self.bin().join(files::name_of(&program));
            if target.exists() || !unix::is_executable(&program) {
                continue;
            }

            match python_script_body(&program) {
                Some(body) => files::save_script(&target, format!("{launcher}{body}").as_bytes())?,
                None => link(&program, &target)?,
            }
        }
        Ok(())
    }

    /// Installs the pytest plugin, and the import redirect that every Python process starts with.
    fn install_modules(&self, real: &Environment, tree: &Path, checkout: &Path) -> Result<()> {
        let Some(tree) = tree.to_str() else {
            let error = Error::new(format!("{} is not valid UTF-8", tree.display()));
            return Err(error.hint("set PREFLIGHT_CACHE_DIR"));
        };

        // JSON that holds only strings, lists and objects is also a Python literal.
        let layout = json!({
            "tree": tree,
            "sites": real.sites,
            "prefixes": self.environment_folders(real),
            "aliases": real.aliases,
            "modules": real.modules,
            "roots": real.roots,
            "generated": real.generated.values().collect::<Vec<_>>(),
            "checkout": checkout.to_string_lossy(),
        });
        let redirect = format!("{REDIRECT_SOURCE}\n\nLAYOUT.update({layout})\n");
        let start_up = "import preflight_redirect; preflight_redirect.install()\n";

        let site = real.site_in(&self.prefix);
        files::write(&site.join("preflight_redirect.py"), redirect)?;
        for (name, source) in PLUGIN_MODULES {
            files::write(&site.join(format!("{name}.py")), source)?;
        }
        files::write(&site.join("preflight.pth"), start_up)
    }

    /// The folders that belong to Python. One may lie inside a checkout, as `.venv` does, but its
    /// files are not the project's source and must not be redirected.
    fn environment_folders(&self, real: &Environment) -> Vec<String> {
        let mut candidates = vec![real.prefix.as_path(), self.prefix.as_path()];
        for site in &real.sites {
            candidates.push(site);
        }
        if let Some(base_prefix) = real.home.parent() {
            candidates.push(base_prefix);
        }

        let mut folders = Vec::new();
        for candidate in candidates {
            let resolved = candidate.canonicalize();
            for folder in [candidate, resolved.as_deref().unwrap_or(candidate)] {
                // A prefix such as /usr may hold a checkout, which does have to be redirected.
                let mut checkouts = real.aliases.keys();
                if !checkouts.any(|checkout| checkout.starts_with(folder)) {
                    folders.push(folder.to_string_lossy().into_owned());
                }
            }
        }
        folders
    }
}

fn link(target: &Path, name: &Path) -> Result<()> {
    unix::symlink(target, name).at("create", name)
}

/// The programs that belong to an environment.
fn programs_of(environment: &Environment) -> Vec<PathBuf> {
    let is_venv = environment.prefix.join("pyvenv.cfg").exists();
    if is_venv {
        return files::children(&environment.bin);
    }

    // A system Python shares its folder with unrelated programs.
    environment
        .scripts
        .iter()
        .filter(|name| !name.contains('/'))
        .map(|name| environment.bin.join(name))
        .collect()
}

/// A Python script without the lines that choose its interpreter. `None` for any other program.
fn python_script_body(program: &Path) -> Option<String> {
    let Ok(Some(bytes)) = files::read(program, MAX_SCRIPT_SIZE) else {
        return None;
    };
    let text = String::from_utf8(bytes).ok()?;
    let (shebang, rest) = text.strip_prefix("#!")?.split_once('\n')?;

    // Installers write a launcher like ours when the interpreter's path is long or has spaces.
    if rest.starts_with("'''exec'") {
        let (_launcher, body) = rest.split_once("' '''\n")?;
        return Some(body.to_owned());
    }

    if shebang.contains("python") || shebang.contains("pypy") {
        return Some(rest.to_owned());
    }
    None
}
