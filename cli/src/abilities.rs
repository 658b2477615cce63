//! `--ability NAME=JSON`, which stands in for one of an app's abilities.

use std::sync::Arc;

use carpel::{AbilityHandler, AbilityRequest, Carpel, HostResult, async_trait};

use crate::arguments::assignment;

#[derive(Clone)]
pub(crate) struct FixedAbility {
    name: String,
    answer_json: String,
}

impl FixedAbility {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (name, answer_json) = assignment(text).map_err(|_| "expected NAME=JSON")?;
        serde_json::from_str::<serde_json::Value>(&answer_json)
            .map_err(|cause| format!("the answer is not JSON: {cause}"))?;
        Ok(Self { name, answer_json })
    }

    pub(crate) fn add_to(&self, carpel: &Carpel) -> carpel::Result<()> {
        let description = format!("Read the answer given with --ability {}", self.name);
        carpel.set_ability(&self.name, &description, Arc::new(self.clone()))
    }
}

#[async_trait]
impl AbilityHandler for FixedAbility {
    async fn answer(&self, _: AbilityRequest) -> HostResult<String> {
        Ok(self.answer_json.clone())
    }
}
