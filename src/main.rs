fn main() -> std::process::ExitCode {
    preflight::run()
}
