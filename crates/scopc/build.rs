fn main() {
    // Lets `scopc-isl` charge arithmetic on large numbers to the analysis budget, and speed up that on small ones.
    for function in ["mp_int_gcd", "seq_gcd", "seq_normalize", "seq_combine", "seq_inner_product"] {
        println!("cargo::rustc-link-arg=-Wl,--wrap=isl_{function}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
