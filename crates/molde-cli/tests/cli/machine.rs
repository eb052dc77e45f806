//! The binary on machines unlike this one: with an old CPU, and with no network.

use std::process::{Command, Output};

use crate::support::Scratch;

/// Runs molde under `wrapper`, with downloads allowed.
fn run_under(wrapper: &[&str], scratch: &Scratch, arguments: &str) -> Output {
    let plain = scratch.command(arguments);
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(plain.get_program()).args(plain.get_args());
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env_remove("HF_HUB_OFFLINE").current_dir(scratch.path("")).output().unwrap()
}

fn is_available(wrapper: &[&str]) -> bool {
    let trial = Command::new(wrapper[0]).args(&wrapper[1..]).arg("/bin/true").output();
    let works = trial.is_ok_and(|output| output.status.success());
    if !works {
        eprintln!("Skipped: `{}` does not work here.", wrapper.join(" "));
    }
    works
}

#[test]
fn the_verbose_version_describes_the_build() {
    let scratch = Scratch::new();
    let short = scratch.run("--version").success();
    assert_eq!(short, format!("molde {}\n", env!("CARGO_PKG_VERSION")));
    for arguments in ["--version --verbose", "-vV"] {
        let long = scratch.run(arguments).success();
        let lines = long.strip_prefix(&short).expect(arguments).lines();
        let names = lines.map(|line| line.split_once(": ").unwrap().0);
        let names: Vec<_> = names.filter(|&name| name != "GPU").collect();
        assert_eq!(names, ["llama.cpp", "CPU features", "GPU backends"], "{arguments}");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_old_cpu_gets_a_message_before_any_download() {
    let old_cpu = ["qemu-x86_64", "-cpu", "Nehalem"];
    if !is_available(&old_cpu) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("s.json", r#"{"type": "boolean"}"#);
    for (arguments, status, expected) in [
        ("-vV", 0, "missing on this CPU: avx avx2"),
        ("check s.json", 0, "ok"),
        ("generate -s s.json -m no/such.gguf Hello", 1, "error: this CPU lacks avx, avx2"),
    ] {
        let output = run_under(&old_cpu, &scratch, arguments);
        let printed = String::from_utf8([&*output.stdout, &output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(status) && printed.contains(expected), "{output:?}");
    }
}

#[test]
fn a_present_model_needs_no_network() {
    let no_network = ["unshare", "--map-root-user", "--net"];
    if !is_available(&no_network) {
        return;
    }
    let scratch = Scratch::with_model();
    let request = r#"{"max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}],
        "output_config": {"format": {"type": "json_schema", "schema": {"const": 1}}}}"#;
    scratch.write("s.json", r#"{"type": "boolean"}"#).write("in/a.txt", "Hello");
    scratch.write("r.json", request);
    for arguments in [
        "generate -s s.json Hello",
        "run r.json",
        "batch -s s.json -o out.jsonl in",
        "pull smollm2-135m",
        "models",
        "check s.json",
        "sample -s s.json",
    ] {
        let output = run_under(&no_network, &scratch, arguments);
        assert!(output.status.success(), "{arguments}: {output:?}");
    }
}

#[test]
fn llama_cpps_log_shows_only_when_it_is_asked_for() {
    let scratch = Scratch::with_model();
    scratch.write("s.json", r#"{"type": "null"}"#);
    for (command, is_logged) in [("generate", false), ("generate -v", true), ("-v generate", true)]
    {
        let outcome = scratch.run(&format!("{command} -s s.json Hi"));
        assert_eq!(
            outcome.stderr.contains("llama.cpp: print_info"),
            is_logged,
            "{}",
            outcome.stderr
        );
        assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "null\n"));
    }
}

#[cfg(not(any(feature = "cuda", feature = "vulkan", target_os = "macos")))]
#[test]
fn layers_for_a_gpu_that_is_not_built_in_get_a_warning() {
    let scratch = Scratch::with_model();
    scratch.write("s.json", r#"{"type": "null"}"#);
    for (flag, is_warned) in
        [("--plain", false), ("--gpu-layers 0", false), ("--gpu-layers 9", true)]
    {
        let outcome = scratch.run(&format!("generate -s s.json Hi {flag}"));
        assert_eq!(outcome.stderr.contains("runs on the CPU"), is_warned, "{}", outcome.stderr);
        assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "null\n"));
    }
}
