fn main() {
    // Lets `scopc-isl` charge arithmetic on large numbers to the analysis budget.
    println!("cargo::rustc-link-arg=-Wl,--wrap=isl_mp_int_gcd");
    println!("cargo::rerun-if-changed=build.rs");
}
