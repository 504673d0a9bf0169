//! Each stage gives a region as data, and as text for people.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    /// An array with one entry for each region
    Json,
}

pub type Forms = (Value, String);

pub fn joined(regions: Vec<Forms>, format: Format) -> Result<String> {
    let (data, texts): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    Ok(match format {
        Format::Text => texts.join("---\n"),
        Format::Json => serde_json::to_string_pretty(&data)? + "\n",
    })
}

pub fn as_yaml(data: Value) -> Forms {
    let text = serde_yaml_ng::to_string(&data).expect("JSON data has a YAML form");
    (data, text)
}
