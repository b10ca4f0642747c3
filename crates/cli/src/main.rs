//! The `fieldpack` command.

fn main() -> std::process::ExitCode {
    fieldpack_cli::run(std::env::args_os()).into()
}
