fn main() -> std::process::ExitCode {
    scopc::cli::main()
}
