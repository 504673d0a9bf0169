fn main() {
    // Lets `scopc-isl` charge arithmetic on large numbers to the analysis budget, and speed up that on small ones.
    println!("cargo::rustc-link-arg=-Wl,--wrap=isl_mp_int_gcd,--wrap=isl_seq_gcd,--wrap=isl_seq_normalize");
    println!("cargo::rerun-if-changed=build.rs");
}
