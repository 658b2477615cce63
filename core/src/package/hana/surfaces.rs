//! Reads the page, the widget, and what they may ask of the app.

use super::{localised, names};
use crate::package::json::Object;
use crate::package::warnings::Warnings;
use crate::package::{Surface, SurfaceInfo, Traits};

pub(super) fn read(root: &Object, traits: &mut Traits, warnings: &mut Warnings) {
    let member = |outer, key| root.get(outer)?.object().ok()?.get(key);
    let listed = names(member("ui", "hostCapabilities"), warnings);
    traits.host_capabilities = listed.unwrap_or_default();
    for (key, surface) in [("page", Surface::Page), ("widget", Surface::Widget)] {
        let Some(node) = member("contributes", key) else {
            continue;
        };
        let declared = node.value();
        let Some(route) = declared["route"].as_str() else {
            node.warn(warnings, "has no route and is ignored");
            continue;
        };
        if !traits.has_routes {
            node.warn(warnings, "is ignored without full access and a file in routes/");
            continue;
        }
        let titles = declared["title"].as_object().into_iter().flatten();
        let titles = titles.filter_map(|(tag, text)| Some((tag.clone(), text.as_str()?.into())));
        traits.surfaces.push(SurfaceInfo {
            surface,
            title: localised(&declared["title"]),
            titles: titles.collect(),
            icon: declared["icon"].as_str().unwrap_or_default().to_owned(),
            route: format!("/{}", route.trim_start_matches('/')),
        });
    }
}
