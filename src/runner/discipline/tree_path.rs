//! Takes the scratch tree's path out of what a runner wrote, since it differs between runs.

use std::path::Path;

const STAND_IN: &str = "<tree>";

pub struct TreePath {
    plain: String,
    /// As it appears in a `file://` address.
    encoded: String,
}

impl TreePath {
    pub fn new(tree: &Path) -> Self {
        let plain = tree.to_string_lossy().into_owned();
        let encoded = match url::Url::from_file_path(tree) {
            Ok(address) => address.path().to_owned(),
            Err(()) => plain.clone(),
        };

        Self { plain, encoded }
    }

    /// For a class or a name, which may have to be given back to the runner.
    pub fn hide(&self, text: &str) -> String {
        text.replace(&self.plain, STAND_IN)
    }

    /// Undoes [`Self::hide`].
    pub fn restore(&self, text: &str) -> String {
        text.replace(STAND_IN, &self.plain)
    }

    /// Makes every path in the text relative to the top of the tree.
    pub fn relative(&self, text: &str) -> String {
        let text = text
            .replace(&format!("file://{}/", self.encoded), "")
            .replace(&format!("{}/", self.plain), "");
        self.hide(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_addresses_in_the_tree_become_relative() {
        let tree = TreePath::new(Path::new("/my cache/7"));

        assert_eq!(
            tree.relative("/my cache/7/a.js, file:///my%20cache/7/b.js in /my cache/7"),
            "a.js, b.js in <tree>"
        );
    }
}
