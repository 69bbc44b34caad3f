use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(harness::run(std::env::args_os()))
}
