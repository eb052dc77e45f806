//! Jobs in a process of their own, which can be killed, starved of disk, and weighed.
//!
//! Each test runs itself again as that process, with `FOLDER` set.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::{env, fs, io, thread};

use serde_json::json;

use crate::support::{QUOTING, Setup, engine, quote};

const FOLDER: &str = "MOLDE_TEST_FOLDER";

/// The job that this process was started to run, if it was.
fn assigned(input: &str) -> Option<Setup> {
    env::var_os(FOLDER).map(|folder| Setup::within(folder.into(), input))
}

/// Runs the present test again, after these shell commands.
fn spawn(setup: &Setup, preparation: &str) -> Child {
    Command::new("sh")
        .args(["-c", &format!(r#"{preparation} exec "$0" --exact --nocapture "$1""#)])
        .arg(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap())
        .env(FOLDER, &setup.folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Its results outgrow the job's copy of the input, so a limit on a file's size stops them first.
fn padded(prompt: &str) -> String {
    format!("{prompt} {}", "and so on ".repeat(40))
}

#[test]
fn a_killed_job_ends_with_every_record_once() {
    const RECORDS: usize = 200;
    if let Some(setup) = assigned("t.txt") {
        let last = env::var("LAST").map(|last| last.parse::<u64>().unwrap());
        let engine = engine(|prompt| Some(quote(&padded(prompt))));
        let outcome = setup.open().unwrap().run(&engine, |so_far| {
            if last == Ok(so_far.done) {
                eprintln!("waiting to be killed");
                let _ = io::stdin().read(&mut [0]);
            }
        });
        return eprintln!("{outcome:?}");
    }
    let texts: Vec<_> = (1..=RECORDS).map(|number| number.to_string()).collect();
    let setup = Setup::new("t.txt", texts.join("\n"));
    let kill_after = |last: usize| {
        let mut child = spawn(&setup, &format!("LAST={last}"));
        BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9));
        assert_eq!(setup.lines().len(), last);
    };
    // The system cuts the write that crosses the limit, which is given in blocks of 512 bytes.
    let stop_mid_line = |preparation: &str| {
        let ended = spawn(&setup, preparation).wait_with_output().unwrap();
        assert!(!setup.read("out.jsonl").ends_with('\n'), "{preparation} {ended:?}");
        ended
    };

    kill_after(1);
    kill_after(37);
    assert!(stop_mid_line("ulimit -c 0; ulimit -f 50;").status.signal().is_some());
    kill_after(90);
    let disk_full = stop_mid_line("trap '' XFSZ; ulimit -f 100;");
    assert!(String::from_utf8(disk_full.stderr).unwrap().contains("FileTooLarge"));
    kill_after(RECORDS);

    assert_eq!(setup.run(&QUOTING).unwrap().resumed, RECORDS as u64);
    let line = |(text, id): (&String, u64)| json!({"id": id, "stop_reason": "end_turn", "value": padded(text)});
    assert_eq!(setup.lines(), texts.iter().zip(1..).map(line).collect::<Vec<_>>());
}

#[test]
#[cfg(target_os = "linux")]
fn ten_times_the_records_need_memory_only_for_their_keys() {
    if let Some(mut setup) = assigned("t.csv") {
        setup.output = "out.csv";
        let engine = engine(|_| Some(r#"{"n": 1}"#.to_owned()));
        // The second run reads the results of the first, as a resumed one does.
        (0..2).for_each(|_| assert_eq!(setup.run(&engine).unwrap().without_value, 0));
        return eprint!("{}", fs::read_to_string("/proc/self/status").unwrap());
    }
    let [few, many] = [2_000, 20_000].map(|records| {
        let rows = (0..records).map(|number| format!("{number:0100},{number:0100}\n"));
        let setup = Setup::new("t.csv", format!("id,text\n{}", rows.collect::<String>()));
        let status =
            String::from_utf8(spawn(&setup, "").wait_with_output().unwrap().stderr).unwrap();
        assert_eq!(setup.read("out.csv").lines().count(), records + 1);
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        println!("{records} records: {peak} KiB at the peak");
        peak.parse::<f64>().unwrap()
    });
    assert!((many - few) * 1024.0 / 18_000.0 < 250.0, "{few} KiB grew to {many} KiB");
}
