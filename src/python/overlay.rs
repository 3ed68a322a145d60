//! A thin virtual environment on top of the user's, in which the project is the scratch tree.
//!
//! `PYTHONPATH` or a pytest plugin would not do: neither reaches a child that a test starts with
//! `-I` or an empty environment, and neither keeps a deleted module deleted.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::sys::process::Process;
use crate::sys::{files, unix};
use crate::text::escape;

pub const PLUGIN: &str = "preflight_plugin";
const PLUGIN_SOURCE: &str = include_str!("preflight_plugin.py");
const REDIRECT_SOURCE: &str = include_str!("preflight_redirect.py");

/// Part of the cache key, so that results never outlive the code that gathered them.
pub const SOURCES: [&str; 2] = [PLUGIN_SOURCE, REDIRECT_SOURCE];

pub struct Overlay {
    prefix: PathBuf,
    real_bin: PathBuf,
}

impl Overlay {
    /// Built anew for each run, since a test may have installed something into the last one.
    pub fn build(prefix: PathBuf, real: &Environment, tree: &Path) -> Result<Self> {
        files::remove(&prefix)?;
        let overlay = Self {
            prefix,
            real_bin: real.bin.clone(),
        };
        let settings = format!(
            "home = {}\ninclude-system-site-packages = false\nversion = {}\n",
            real.home.display(),
            real.version_text()
        );
        files::write(&overlay.prefix.join("pyvenv.cfg"), settings)?;
        overlay.link_programs(real)?;
        overlay.install_redirect(real, tree)?;
        Ok(overlay)
    }

    pub fn python(&self) -> PathBuf {
        self.prefix.join("bin/python")
    }

    fn link_programs(&self, real: &Environment) -> Result<()> {
        let bin = self.prefix.join("bin");
        files::create_folder(&bin)?;
        let link = |target: &Path, name: PathBuf| unix::symlink(target, &name).at("create", &name);
        for name in [
            "python".to_owned(),
            "python3".to_owned(),
            format!("python3.{}", real.version[1]),
        ] {
            link(&real.executable, bin.join(name))?;
        }
        // Packages look for their data below sys.prefix.
        for folder in ["share", "etc", "include"]
            .into_iter()
            .filter(|folder| real.prefix.join(folder).is_dir())
        {
            link(&real.prefix.join(folder), self.prefix.join(folder))?;
        }
        // Valid as both shell and Python; a plain shebang cannot hold a path with spaces.
        let launcher = format!(
            "#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n",
            escape::shell(&self.python().to_string_lossy())
        );
        let is_private = real.prefix.join("pyvenv.cfg").exists();
        let installed = real
            .scripts
            .iter()
            .filter(|name| !name.contains('/'))
            .map(|name| real.bin.join(name));
        for program in if is_private {
            files::children(&real.bin)
        } else {
            installed.collect()
        } {
            let own = bin.join(files::name_of(&program));
            if own.exists() || !unix::is_executable(&program) {
                continue;
            }
            match python_script_body(&program) {
                Some(body) => files::save_script(&own, format!("{launcher}{body}").as_bytes())?,
                None => link(&program, own)?,
            }
        }
        Ok(())
    }

    fn install_redirect(&self, real: &Environment, tree: &Path) -> Result<()> {
        let site = self
            .prefix
            .join("lib")
            .join(&real.library)
            .join("site-packages");
        // The environment may live inside a checkout; what is in it is not the project's source.
        let environment = [&real.prefix, &self.prefix]
            .into_iter()
            .chain(&real.sites)
            .map(PathBuf::as_path)
            .chain(real.home.parent());
        let prefixes: Vec<_> = environment
            .flat_map(|folder| {
                [
                    folder.to_owned(),
                    folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
                ]
            })
            .filter(|folder| {
                !real
                    .aliases
                    .keys()
                    .any(|checkout| checkout.starts_with(folder))
            })
            .map(|folder| folder.to_string_lossy().into_owned())
            .collect();
        let tree = tree.to_str().ok_or_else(|| {
            Error::new(format!("{} is not valid UTF-8", tree.display()))
                .hint("set PREFLIGHT_CACHE_DIR")
        })?;
        let layout = json!({"tree": tree, "sites": real.sites, "prefixes": prefixes, "aliases": real.aliases, "modules": real.modules, "roots": real.roots});
        files::write(
            &site.join("preflight_redirect.py"),
            format!("{REDIRECT_SOURCE}\n\nLAYOUT.update({layout})\n"),
        )?;
        files::write(&site.join(format!("{PLUGIN}.py")), PLUGIN_SOURCE)?;
        files::write(
            &site.join("preflight.pth"),
            "import preflight_redirect; preflight_redirect.install()\n",
        )
    }

    pub fn activate(&self, process: Process) -> Process {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        // A system Python's folder is on PATH already, and moving it up would change which other tools are found.
        let real_bin = Some(self.real_bin.clone())
            .filter(|bin| !std::env::split_paths(&inherited).any(|folder| folder == *bin));
        let folders = [self.prefix.join("bin")]
            .into_iter()
            .chain(real_bin)
            .chain(std::env::split_paths(&inherited));
        process
            .env(
                "PATH",
                std::env::join_paths(folders).unwrap_or(inherited.clone()),
            )
            .env("VIRTUAL_ENV", &self.prefix)
    }
}

/// A Python script without the lines that choose its interpreter.
fn python_script_body(program: &Path) -> Option<String> {
    let text = String::from_utf8(files::read(program, 1 << 18).ok()??).ok()?;
    let (shebang, rest) = text.strip_prefix("#!")?.split_once('\n')?;
    if rest.starts_with("'''exec'") {
        return Some(rest.split_once("' '''\n")?.1.to_owned());
    }
    (shebang.contains("python") || shebang.contains("pypy")).then(|| rest.to_owned())
}
