//! Any bytes, read as C by both models, give regions or messages that lie within the text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    stacker::maybe_grow(1 << 20, 512 << 20, || {
        let (regions, _) = scopc_frontend::read_unchecked(text, text.len() % 4 == 0);
        for region in regions.unwrap_or_else(|reason| vec![Err(reason)]) {
            let span = region.map_or_else(|reason| reason.span, |region| region.place.whole);
            assert!(text.get(span.range()).is_some());
        }
    });
});
