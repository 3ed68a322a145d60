//! What a result is about. This is the only file that knows how an id is spelled in reports.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::place::Place;

const SEPARATOR: &str = "::";
const SUBTEST_MARK: &str = "::subtest ";
const ANY_VARIANT: &str = "[<any>]";

/// What produced a result. The numbers are positions among the runners of that kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RunnerId {
    /// Whatever prepares a tree before any test can run.
    Setup,
    /// The test suite of one project.
    Suite(u16),
    /// A further check from the policy.
    Discipline(u16),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
enum Level {
    /// The runner as a whole, as in a bad exit code that no test explains.
    Runner,
    /// A file or folder of tests, as in a file that does not load.
    Group,
    Test,
}

/// The parameters of a test, or the label of a subtest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
enum Variant {
    #[default]
    None,
    One(String),
    /// Stands for every variant of the test. See [`TestId::family`].
    Any,
}

impl Variant {
    fn is_none(&self) -> bool {
        *self == Self::None
    }
}

/// Names a test, a group of tests or a runner. Ids of different runners are never equal, even if
/// they are spelled alike.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestId {
    runner: RunnerId,
    level: Level,
    /// The test's file, or whatever else its runner groups tests by.
    group: String,
    /// The test within its group, with any enclosing classes.
    name: String,
    #[serde(default, skip_serializing_if = "Variant::is_none")]
    parameters: Variant,
    #[serde(default, skip_serializing_if = "Variant::is_none")]
    subtest: Variant,
    #[serde(default, skip_serializing_if = "Place::is_empty")]
    place: Place,
}

/// A case of a discipline, as its report names it.
pub struct CaseName<'a> {
    pub discipline: &'a str,
    pub class: &'a str,
    pub name: String,
    pub place: &'a Place,
}

impl TestId {
    fn bare(runner: RunnerId, level: Level, group: &str) -> Self {
        Self {
            runner,
            level,
            group: group.to_owned(),
            name: String::new(),
            parameters: Variant::None,
            subtest: Variant::None,
            place: Place::default(),
        }
    }

    /// The id of a failure to prepare the tree.
    pub fn setup() -> Self {
        Self::bare(RunnerId::Setup, Level::Runner, "<setup>")
    }

    /// The id of a failure of a test suite that none of its tests accounts for.
    pub fn suite(runner: RunnerId) -> Self {
        Self::bare(runner, Level::Runner, "<suite>")
    }

    /// The same for one of several projects. The top of the repository has an empty `folder`.
    pub fn suite_in(runner: RunnerId, folder: &str) -> Self {
        let mut id = Self::suite(runner);
        if !folder.is_empty() {
            id.group = format!("{folder}/{}", id.group);
        }

        id
    }

    /// The id of a discipline as a whole.
    pub fn discipline(runner: RunnerId, name: &str) -> Self {
        Self::bare(runner, Level::Runner, name)
    }

    /// A test in a group. A name such as `test_sum[1-2]` ends with the test's parameters.
    pub fn test(runner: RunnerId, group: &str, name: &str) -> Self {
        let mut id = Self::bare(runner, Level::Test, group);
        match name.find('[') {
            Some(bracket) => {
                id.name = name[..bracket].to_owned();
                id.parameters = Variant::One(name[bracket..].to_owned());
            }
            None => id.name = name.to_owned(),
        }

        id
    }

    /// Selects every test of a file. The file's own id only has it loaded.
    pub fn all_in(runner: RunnerId, file: &str) -> Self {
        Self::test(runner, file, "*")
    }

    /// Reads `group`, `group::name[parameters]` or `group::name[parameters]::subtest label`.
    pub fn parse(runner: RunnerId, spelling: &str) -> Self {
        if let Some((parent, label)) = spelling.split_once(SUBTEST_MARK) {
            return Self::parse(runner, parent).subtest(label);
        }

        match spelling.split_once(SEPARATOR) {
            Some((group, name)) => Self::test(runner, group, name),
            None => Self::bare(runner, Level::Group, spelling),
        }
    }

    pub fn subtest(self, label: &str) -> Self {
        Self {
            subtest: Variant::One(label.to_owned()),
            ..self
        }
    }

    /// A case in a discipline's report.
    pub fn case(runner: RunnerId, discipline: &str, class: &str, name: &str, place: Place) -> Self {
        let group = format!("{discipline}{SEPARATOR}{class}");
        Self {
            place,
            ..Self::test(runner, &group, name)
        }
    }

    /// The parts that [`Self::case`] was given. Other ids have none.
    pub fn as_case(&self) -> Option<CaseName<'_>> {
        if !matches!(self.runner, RunnerId::Discipline(_)) || !self.is_test() || self.is_family() {
            return None;
        }

        let (discipline, class) = self.group.split_once(SEPARATOR)?;
        Some(CaseName {
            discipline,
            class,
            name: format!("{}{}", self.name, self.parameters),
            place: &self.place,
        })
    }

    pub fn runner(&self) -> RunnerId {
        self.runner
    }

    pub fn group(&self) -> &str {
        &self.group
    }

    pub fn is_test(&self) -> bool {
        self.level == Level::Test
    }

    /// Whether it is a test of a suite, and not a case of a discipline.
    pub fn is_test_of_suite(&self) -> bool {
        self.is_test() && matches!(self.runner, RunnerId::Suite(_))
    }

    pub fn is_whole_runner(&self) -> bool {
        self.level == Level::Runner
    }

    pub fn is_subtest(&self) -> bool {
        !self.subtest.is_none()
    }

    /// Whether only a full run can give this result. A discipline can be run by itself.
    pub fn needs_full_run(&self) -> bool {
        self.is_whole_runner() && !matches!(self.runner, RunnerId::Discipline(_))
    }

    /// The test that holds a subtest. Any other id is its own parent.
    pub fn parent(&self) -> Self {
        Self {
            subtest: Variant::None,
            ..self.clone()
        }
    }

    /// The id that stands for all variants of this test: all its parameters, or if it has none,
    /// all its subtests. It is used where the variants hold random values and never come back.
    pub fn family(&self) -> Option<Self> {
        if self.parameters.is_none() && self.subtest.is_none() {
            return None;
        }

        let mut family = Self::bare(self.runner, self.level, &self.group);
        family.name.clone_from(&self.name);
        if self.parameters.is_none() {
            family.subtest = Variant::Any;
        } else {
            family.parameters = Variant::Any;
        }

        Some(family)
    }

    pub fn is_family(&self) -> bool {
        self.parameters == Variant::Any || self.subtest == Variant::Any
    }

    /// What is left of the id when the test moves to another file or class, or when its
    /// parameters are renumbered, as `row3` is to `row4`.
    pub fn portable_name(&self) -> String {
        let (_, mut name) = self.class_and_function();

        if let Variant::One(parameters) = &self.parameters {
            let mut follows_letter = false;
            for character in parameters.chars() {
                if follows_letter && character.is_ascii_digit() {
                    continue;
                }
                name.push(character);
                follows_letter = character.is_alphabetic() || character == '_';
            }
        }

        name
    }

    /// Whether the parameters are named by their position, as `row3` is.
    pub fn is_numbered(&self) -> bool {
        let Variant::One(parameters) = &self.parameters else {
            return false;
        };

        !self.portable_name().ends_with(parameters.as_str())
    }

    /// The id without its parameters and its subtest.
    pub fn function(&self) -> Self {
        Self {
            parameters: Variant::None,
            ..self.parent()
        }
    }

    /// The id in the two parts that a JUnit report has. Only a test has a class.
    pub fn class_and_name(&self) -> (Option<String>, String) {
        let spelling = self.to_string();
        if !self.is_test() {
            return (None, spelling);
        }

        let (class, _) = self.class_and_function();
        let name = spelling[class.len() + SEPARATOR.len()..].to_owned();
        (Some(class), name)
    }

    fn class_and_function(&self) -> (String, String) {
        if !self.is_test() {
            return (String::new(), self.group.clone());
        }

        match self.name.rsplit_once(SEPARATOR) {
            Some((classes, function)) => (
                format!("{}{SEPARATOR}{classes}", self.group),
                function.to_owned(),
            ),
            None => (self.group.clone(), self.name.clone()),
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::One(text) => out.write_str(text),
            Self::Any => out.write_str(ANY_VARIANT),
        }
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.group)?;
        if self.is_test() {
            write!(out, "{SEPARATOR}{}{}", self.name, self.parameters)?;
            write!(out, "{}", self.place)?;
        }
        if self.is_subtest() {
            write!(out, "{SUBTEST_MARK}{}", self.subtest)?;
        }

        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(spelling: &str) -> TestId {
        TestId::parse(RunnerId::Suite(0), spelling)
    }

    #[test]
    fn an_id_is_spelled_as_it_was_read() {
        for spelling in [
            "a.py",
            "a.py::",
            "::b",
            "a[1].py::C::b[x::y[2]]",
            "a.py::b[1]::subtest (n=[1])",
        ] {
            assert_eq!(id(spelling).to_string(), spelling);
        }
    }

    #[test]
    fn a_discipline_is_not_the_folder_of_the_same_name() {
        let discipline = TestId::discipline(RunnerId::Discipline(0), "web");

        assert_eq!(discipline.to_string(), id("web").to_string());
        assert_ne!(discipline, id("web"));
    }

    #[test]
    fn a_family_holds_the_parameters_or_else_the_subtests() {
        let family = |spelling| id(spelling).family().map(|family| family.to_string());

        assert_eq!(family("a.py::b"), None);
        assert_eq!(family("a.py::b[1]::subtest x").unwrap(), "a.py::b[<any>]");
        assert_eq!(
            family("a.py::b::subtest x").unwrap(),
            "a.py::b::subtest [<any>]"
        );
    }

    #[test]
    fn a_moved_and_renumbered_test_keeps_its_portable_name() {
        assert_eq!(
            id("a.py::C::b[row3-7]").portable_name(),
            id("z.py::b[row14-7]").portable_name()
        );
        assert_ne!(
            id("a.py::b[7]").portable_name(),
            id("a.py::b[8]").portable_name()
        );
    }
}
