//! Says whether the environment fits the base and the candidate, and what a check would install.

use crate::blame::ChangeId;
use crate::environment::Preparer;
use crate::environment::dependencies::{Forecast, Installing};
use crate::error::Result;
use crate::git::Commit;
use crate::lab::compose::Composer;
use crate::policy::Policy;

pub fn describe(
    preparer: &mut Preparer<'_>,
    policy: &Policy,
    installing: Installing,
    base: &Commit,
    head: &Commit,
) -> Result<String> {
    if preparer.has_setup() {
        return Ok("`setup` installs each tree's own".to_owned());
    }

    // Where HEAD does not merge, a check would test nothing, so HEAD itself is the best guess.
    let mut composer = Composer::new(preparer.store, base.clone(), vec![head.id.clone()], None);
    let candidate = composer
        .solo(ChangeId::at(0))?
        .clean()
        .unwrap_or_else(|| head.clone());

    preparer.compare_dependencies(policy, installing, std::slice::from_ref(&candidate))?;
    let Some(dependencies) = &preparer.dependencies else {
        return Ok(
            "the environment fits the base and the candidate, which declare the same".to_owned(),
        );
    };

    let for_candidate = match dependencies.forecast(&candidate)? {
        Forecast::Unfit(unfit) => {
            return Err(unfit.error("the environment does not fit the candidate: it"));
        }
        forecast => describe_forecast("the candidate", &forecast),
    };
    let for_base = describe_forecast("the base", &dependencies.forecast(base)?);
    Ok(format!("the environment {for_base}; it {for_candidate}"))
}

fn describe_forecast(tree: &str, forecast: &Forecast) -> String {
    match forecast {
        Forecast::Fits => format!("fits {tree}"),
        Forecast::Installs(what) => {
            format!("does not fit {tree}, for which a check would install {what}")
        }
        Forecast::Unfit(unfit) => {
            format!(
                "does not fit {tree}, which {}, so a failing test would get no verdict",
                unfit.summary()
            )
        }
    }
}
