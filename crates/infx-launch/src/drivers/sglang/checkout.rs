//! The checkout runtime: each container installs the workspace's SGLang over the image's.

use crate::drivers::scratch::Scratch;
use crate::plan::PlanError;
use crate::plan::container::Mount;
use crate::plan::planner::Planner;
use crate::plan::step::Step;
use crate::profile::model::ContainerKind;
use crate::text::{Text, argv};

pub(super) const SCRIPT: &str = include_str!("checkout-runtime.sh");
pub(super) const PACKAGE: &str = "python/sglang";
const MOUNT: &str = "/sglang-checkout";

#[derive(Debug)]
pub(super) struct Checkout {
    /// Where [`SCRIPT`] is written.
    pub script: Text,
    /// They copy the workspace to the scratch folder.
    pub steps: Vec<Step>,
}

impl Checkout {
    pub(super) fn plan(planner: &mut Planner<'_>, scratch: &Scratch) -> Result<Self, PlanError> {
        let refuse = |why: String| Err(PlanError::Refused(format!("{why}; set SGLANG_USE_CHECKOUT_RUNTIME=0")));
        if !planner.files.exists(PACKAGE) {
            return refuse(format!("the checkout runtime needs SGLang's source, and the workspace has no {PACKAGE}"));
        }
        if planner.container_kind() == ContainerKind::None {
            return refuse("with no container, the checkout runtime would replace the nodes' own SGLang".into());
        }
        planner.mounts.push(Mount::new(scratch.join("checkout"), MOUNT, true));
        // A workflow's checkout keeps its token in .git/config.
        let left_out = argv!["--exclude=.git/config", "--exclude=__pycache__", "--exclude=*.pyc"];
        let steps = scratch.copy_steps(planner.workspace.into(), "checkout", left_out);
        Ok(Self { script: scratch.join("checkout-runtime.sh"), steps })
    }

    /// The words that install `part` (`engine` or `router`), and then run the words after them.
    pub(super) fn prefix(&self, part: &str) -> Vec<Text> {
        argv!["bash", &self.script, part, MOUNT]
    }
}
