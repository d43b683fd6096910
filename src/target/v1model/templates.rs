//! The embedded P4 templates.

use handlebars::Handlebars;

use crate::target::names::{Names, USUAL_PREFIX};

macro_rules! embed {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../p4-templates/v1model/", $name, ".p4.hbs")))),*]
    };
}

const SOURCES: [(&str, &str); 11] = embed!(
    "declarations",
    "checker",
    "parser",
    "ingress",
    "arrive",
    "strip",
    "egress",
    "depart",
    "judge",
    "hand_over",
    "code"
);

pub struct Templates {
    registry: Handlebars<'static>,
    /// Has the templates' own names taken.
    pub names: Names,
}

impl Templates {
    pub fn new(prefix: &str) -> Templates {
        let words = SOURCES
            .iter()
            .flat_map(|(_, text)| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let own = words.filter_map(|word| word.strip_prefix(USUAL_PREFIX));
        let names = Names::new(
            prefix,
            own.chain([
                "verify_checksum",
                "compute_checksum",
                "configure",
                "arrival_config",
                "arrival_configure",
                "value",
                "padding",
            ]),
        );
        let mut registry = Handlebars::new();
        registry.set_strict_mode(true);
        registry.register_escape_fn(handlebars::no_escape);
        for (name, text) in SOURCES {
            registry
                .register_template_string(name, names.fixed(text))
                .expect("the templates parse");
        }
        Templates { registry, names }
    }

    pub fn render(&self, name: &str, context: &serde_json::Value) -> String {
        self.registry.render(name, context).expect("the linker gives the templates all they use")
    }
}
