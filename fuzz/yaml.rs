//! Any text gives pet's models or an error, and what is read can be written.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for scop in scopc::pet::from_yaml(text).unwrap_or_default() {
        let _ = (scopc::pet::to_yaml(&scop), scop.relation(scopc::pet::Relation::MayRead));
    }
});
