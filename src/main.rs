fn main() -> std::process::ExitCode {
    agents_mock::run_cli()
}
